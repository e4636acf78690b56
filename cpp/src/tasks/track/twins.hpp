// Look-alikes that the filters would take for the target. What was seen beside the target is not the target,
// so each is followed, to keep knowing which is which.
#pragma once

#include <functional>

#include "tasks/track/motion.hpp"
#include "tasks/track/observation.hpp"

namespace fernery::track {

class Twins {
 public:
  /// A target is `conveyed` if it looks rigid and moves steadily.
  enum class Sight { lost, seen, conveyed };

  /// The highest score that one had beside the target, which fades slowly. A twin may well score as much
  /// again.
  float best_score() const { return best_score_; }
  /// Whether one has scored as much as the target well might.
  bool identical() const;
  /// Whether identical ones move along with a conveyed target, as on a belt. Then new ones must be expected,
  /// and only its place among them tells which is the target.
  bool passing() const { return passing_for_ > 0; }
  /// The step of those that are passing.
  const Step& flow() const { return flow_; }

  /// Starts to follow one, unless it is followed already or there are too many.
  void add(const Peak& peak);
  /// Whether a pose is at a twin's place, and nearer to that than to where the target is expected.
  bool claim(const Pose& pose, const Pose& expected) const;

  /// Moves each to where it is expected in a new frame.
  void advance();
  /// Finds each in the frame by locate(guess). `target` is where the target is or is thought to be, `step`
  /// its usual step, and `sight` how it is seen.
  void follow(const std::function<Peak(const Pose&)>& locate, const Pose& target, const Step& step,
              Sight sight);

 private:
  struct Twin {
    Pose pose;
    Step step;
    int sightings = 0, misses = 0;
    float usual_score = 0;
    bool in_step = false;  // with the target, when that was last seen
  };

  std::vector<Twin> twins_;
  float best_score_ = 0;
  Step flow_;
  int passing_for_ = 0;  // frames
};

}  // namespace fernery::track
