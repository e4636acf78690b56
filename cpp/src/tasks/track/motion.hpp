// How something has been moving, and so where to expect it next.
#pragma once

#include "tasks/track/pose.hpp"

namespace fernery::track {

/// A displacement in pixels.
struct Step {
  float x = 0, y = 0;

  static Step between(const Pose& from, const Pose& to) { return {to.x - from.x, to.y - from.y}; }
  float length() const { return std::hypot(x, y); }
  Step towards(const Step& other, float share) const {
    return {x + share * (other.x - x), y + share * (other.y - y)};
  }
  Pose from(const Pose& pose, float times = 1) const {
    return pose.at(pose.x + times * x, pose.y + times * y);
  }
};

class Motion {
 public:
  explicit Motion(const Step& velocity = {}) : last_(velocity), velocity_(velocity) {}

  /// Notes one frame's move.
  void add(const Pose& from, const Pose& to) {
    const Step step = Step::between(from, to);
    agreement_ += kRate * (step.x * last_.x + step.y * last_.y - agreement_);
    energy_ += kRate * (last_.x * last_.x + last_.y * last_.y + kJitter - energy_);
    if (steps_ > 0) wobble_ += kRate * (std::hypot(step.x - velocity_.x, step.y - velocity_.y) - wobble_);
    steps_ = std::min(steps_ + 1, 100);
    velocity_ = velocity_.towards(step, std::max(kRate, 1.F / steps_));
    last_ = step;
    spin_ += kRate * (std::remainder(to.angle - from.angle, kFullTurn) - spin_);
  }

  /// The last step is expected again as far as steps have repeated so far: wholly on a belt, and not at all
  /// under a shaking camera.
  Pose next(const Pose& pose) const {
    const float momentum = std::clamp(agreement_ / energy_, 0.F, 1.F);
    return last_.from(pose, momentum * momentum).turned(kSpinMomentum * spin_);
  }

  /// The mean step of the last few frames.
  const Step& velocity() const { return velocity_; }
  /// Whether the steps have all been much like that one.
  bool steady() const { return wobble_ < velocity_.length() / 4 + kJitter; }
  /// In radians a frame.
  float spin() const { return spin_; }

 private:
  static constexpr float kRate = 0.2F, kSpinMomentum = 0.8F;
  // Steps of less than about this, in pixels, are mostly noise.
  static constexpr float kJitter = 0.5F;

  Step last_, velocity_;
  float agreement_ = kJitter, energy_ = kJitter, spin_ = 0, wobble_ = 0;
  int steps_ = 0;
};

}  // namespace fernery::track
