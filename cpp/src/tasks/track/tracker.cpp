// Three learners share the work. A quick filter follows the target from frame to frame. A slow one, the
// lasting model's, judges whether what is followed is still the target. Ferns propose where in the frame it
// may be when it is not, and colour helps with a plain target. None of them learns while the target is lost.
#include "fernery/core/error.hpp"
#include "fernery/tasks/track.hpp"
#include "tasks/track/colour_detector.hpp"
#include "tasks/track/fern_detector.hpp"
#include "tasks/track/lasting_model.hpp"

namespace fernery {
namespace {

using namespace track;

// How far the target is looked for around its expected place, and around a proposal, in cells.
constexpr int kReach = 10, kProposalReach = 2;
constexpr float kInertia = 0.003F;
// The share of the last frame's motion that is expected again.
constexpr float kMomentum = 0.4F;
// The share of the recent rate of turning that is expected again, and the last frame's weight in that rate.
constexpr float kSpinMomentum = 0.8F, kSpinRate = 0.2F;
// Scores that vary by less than this across the surroundings come from a blank picture.
constexpr float kLeastRelief = 0.1F;
// With less of its box than this inside the frame, the target has left; with less than the second, it is not
// seen well enough to be remembered.
constexpr float kPresentShare = 0.45F, kWholeShare = 0.9F;

// The quick filter learns above this confidence, at this rate, and slides back towards the lasting one.
constexpr float kQuickLearnsAbove = 0.3F, kQuickRate = 0.1F, kQuickLeak = 0.02F;
// The lasting model and the ferns learn above this score, if it is not far below the usual one.
constexpr float kLastingLearnsAbove = 0.33F, kShareOfUsual = 0.6F;
constexpr float kFirstUsualScore = 0.8F, kUsualRate = 0.03F;
// Look-alikes are worth learning above this score.
constexpr float kLookAlikeAbove = 0.1F, kLookAlikeRate = 0.3F;
// Below this lasting score the frame is searched now and then, in case the quick filter has latched on to
// something else. A place elsewhere must be better by the margin.
constexpr float kDoubtBelow = 0.3F, kRivalMargin = 0.15F;
constexpr int kFramesPerPatrol = 2, kFramesPerObservation = 3, kFramesPerDoubt = 4;
// When the lasting score drops below this share of its recent mean, the target may have turned, and this many
// angles are tried.
constexpr float kSuddenDrop = 0.7F, kRecentRate = 0.2F;
constexpr int kAngles = 20;
// After this many frames without the target, what was learned just before is undone. After the second number,
// being near the old place no longer counts for anything.
constexpr int kFramesToUndo = 5, kFramesToForgetPlace = 24;

// Size and angle are measured mostly by the lasting filter, since errors in them would otherwise add up, and
// in full only from this confidence.
constexpr float kLastingShareInSize = 0.8F, kFullyMeasuredAbove = 0.6F;
// Each frame takes these shares off a small angle and off the change of shape, which matters only where the
// picture says nothing about them.
constexpr float kAngleSpring = 0.01F, kShapeSpring = 0.002F;
constexpr float kFullTurn = 6.2831853F, kNearlyUpright = 0.25F;

}  // namespace

class Tracker::Stream {
 public:
  Stream(const TrackerSettings& settings, const ImageView& image, const Box& box)
      : settings_(settings),
        random_(settings.seed),
        frame_(image, box),
        pose_(Pose::of(box)),
        first_shape_(pose_.width / pose_.height),
        window_(pose_),
        lasting_(window_, first_observation()),
        quick_(window_),
        ferns_(frame_, box, random_),
        colours_(frame_, pose_) {
    const int patrols = std::clamp(2 * ferns_.patrols_needed(frame_, box), 12, 96);
    for (int i = 0; i < patrols; ++i) {
      patrol(1);
      lasting_.rehearse(random_);
    }
    quick_ = lasting_.filter();
  }

  std::optional<Sighting> update(const ImageView& image) {
    frame_.assign(image);
    ++time_;
    Pose expected = pose_.turned(kSpinMomentum * spin_);
    expected.x += kMomentum * velocity_[0];
    expected.y += kMomentum * velocity_[1];
    Look look = follow(expected, frames_lost_ == 0 ? kInertia : 0);
    if (const std::optional<Pose> turned = sudden_turn(expected, look.lasting)) look = follow(*turned, 1);
    bool present = convincing(look), continuous = present && frames_lost_ == 0;

    if (!present || (look.lasting < kDoubtBelow && time_ % kFramesPerDoubt == 0)) {
      const float to_beat = present ? look.confidence + kRivalMargin : 0;
      if (const std::optional<Pose> found = search(std::max(to_beat, settings_.found_above))) {
        undo_recent_learning();
        look = follow(*found, 1);
        present = look.confidence >= settings_.lost_below;
        continuous = false;
      }
    }
    const Pose now = look.seen.pose();
    velocity_ = {continuous ? now.x - pose_.x : 0, continuous ? now.y - pose_.y : 0};
    if (!continuous) spin_ = 0;
    if (!present) {
      miss();
      return std::nullopt;
    }
    frames_lost_ = 0;
    const float last_angle = pose_.angle;
    settle(look);
    if (continuous) spin_ += kSpinRate * (std::remainder(pose_.angle - last_angle, kFullTurn) - spin_);
    frame_.expose_for(pose_.box());
    const Sighting sighting = {pose_.box(), std::min(look.confidence, 1.F)};
    learn(std::move(look));
    return sighting;
  }

 private:
  struct Look {
    Observation seen;
    Response response;  // the quick filter's
    float lasting;      // the lasting filter's score, with the evidence of colour
    float confidence;   // the mean of both filters' scores
  };

  Observation first_observation() const {
    Observation seen(frame_, window_, View(frame_, window_, pose_, kReach), {0, 0, 1, pose_});
    seen.probe(frame_, window_);
    return seen;
  }

  Look follow(const Pose& expected, float inertia) const {
    View surroundings(frame_, window_, expected, kReach);
    Response response = quick_.respond(surroundings);
    const Peak peak = find_peak(response, surroundings, window_, inertia);
    Observation seen(frame_, window_, std::move(surroundings), peak);
    const float colour = colours_.evidence(frame_, peak.pose);
    const float lasting = lasting_.filter().score(seen.centre()) + colour;
    const bool inside = frame_.share_inside(peak.pose) > kPresentShare;
    const bool distinct =
        peak.score - *std::min_element(response.scores.begin(), response.scores.end()) > kLeastRelief;
    const float confidence = inside && distinct ? (lasting + quick_.score(seen.centre()) + colour) / 2 : -1;
    return {std::move(seen), std::move(response), lasting, confidence};
  }

  // The longer the target has been away, the more it takes to believe that it is back in the same place.
  bool convincing(const Look& look) const {
    const float doubt = frames_lost_ == 0 ? 0 : 0.5F + 0.5F * frames_lost_ / kFramesToForgetPlace;
    const float low = settings_.lost_below;
    return look.confidence >= low + doubt * (settings_.found_above - low) && look.lasting >= low / 2;
  }

  // The lasting filter's best place close to a pose.
  Peak inspect(const Pose& pose) const {
    const View view(frame_, window_, pose, kProposalReach);
    Peak peak = find_peak(lasting_.filter().respond(view), view, window_);
    peak.score += colours_.evidence(frame_, peak.pose);
    return peak;
  }

  // The pose anywhere in the frame that the lasting filter scores highest, if that is at least `needed`.
  std::optional<Pose> search(float needed) {
    const Pose& last = lasting_.trusted_pose();
    Peak best;
    const auto consider = [&](const Pose& pose) {
      if (const Peak peak = inspect(pose); peak.score > best.score) best = peak;
    };
    for (const Proposal& proposal : ferns_.search(frame_, last.box())) {
      const float growth = proposal.box.width() / last.box().width();
      const Pose pose = {proposal.box.centre_x(), proposal.box.centre_y(), last.width * growth,
                         last.height * growth, last.angle};
      consider(pose);
      if (std::abs(last.angle) > kNearlyUpright) consider(pose.turned(-last.angle));
    }
    if (const auto pose = colours_.search(frame_, last)) consider(*pose);
    return confirm(best, needed);
  }

  // If the lasting filter's score has just dropped, the pose at another angle that restores it.
  std::optional<Pose> sudden_turn(const Pose& expected, float score) const {
    const float dropped = kSuddenDrop * recent_score_;
    if (score >= dropped || frames_lost_ >= kFramesToUndo) return std::nullopt;
    Peak best;
    for (int step = 1; step < kAngles; ++step) {
      const Peak peak = inspect(expected.turned(step * kFullTurn / kAngles));
      if (peak.score > best.score) best = peak;
    }
    return confirm(best, std::max({dropped, score + kRivalMargin, settings_.found_above}));
  }

  // Refines a candidate's size and angle, and returns its pose if it then scores at least `needed`.
  std::optional<Pose> confirm(Peak best, float needed) const {
    // The right size and angle can double a score, but hardly more.
    if (best.score < needed / 2) return std::nullopt;
    for (int round = 0; round < 2; ++round) {
      Observation seen(frame_, window_, {}, best);
      seen.probe(frame_, window_);
      seen.measure(lasting_.filter(), 1.4F);
      best = inspect(seen.pose());
    }
    const float score =
        lasting_.filter().score(View(frame_, window_, best.pose, 0)) + colours_.evidence(frame_, best.pose);
    if (score < needed || frame_.share_inside(best.pose) <= kPresentShare) return std::nullopt;
    return best.pose;
  }

  void undo_recent_learning() {
    quick_ = lasting_.filter();
    lasting_.discard_pending();
  }

  void miss() {
    frames_lost_ = std::min(frames_lost_ + 1, kFramesToForgetPlace);
    if (frames_lost_ != kFramesToUndo) return;
    undo_recent_learning();
    const Pose& trusted = lasting_.trusted_pose();
    pose_ = {pose_.x, pose_.y, trusted.width, trusted.height, trusted.angle};
  }

  // Measures the size and angle, and takes the result as the target's pose.
  void settle(Look& look) {
    CorrelationFilter judge = quick_;
    judge.blend(lasting_.filter(), kLastingShareInSize);
    look.seen.probe(frame_, window_);
    look.seen.measure(judge, std::min(look.confidence / kFullyMeasuredAbove, 1.F));
    pose_ = look.seen.pose();
    pose_.angle = std::remainder(pose_.angle, kFullTurn);
    if (std::abs(pose_.angle) < kNearlyUpright) pose_.angle *= 1 - kAngleSpring;
    const float stretch = std::pow(first_shape_ * pose_.height / pose_.width, kShapeSpring);
    const float longest = 2 * std::max(frame_.bounds().width(), frame_.bounds().height());
    pose_.width = std::clamp<float>(pose_.width * stretch, kMinSide, longest);
    pose_.height = std::clamp<float>(pose_.height / stretch, kMinSide, longest);
  }

  void learn(Look look) {
    if (look.confidence > kQuickLearnsAbove) quick_.learn(look.seen.examples(look.response), kQuickRate);
    quick_.blend(lasting_.filter(), kQuickLeak);
    recent_score_ += kRecentRate * (look.lasting - recent_score_);
    usual_score_ += kUsualRate * (look.lasting - usual_score_);
    const bool trusted = (look.lasting + look.confidence) / 2 > kLastingLearnsAbove &&
                         look.lasting > kShareOfUsual * usual_score_ &&
                         frame_.share_inside(pose_) > kWholeShare;
    if (!trusted) return;
    colours_.learn(frame_, pose_);
    ferns_.learn_target(frame_, pose_.box(), random_);
    if (time_ % kFramesPerPatrol == 0) patrol(look.confidence);
    if (time_ % kFramesPerObservation == 0) lasting_.submit(std::move(look.seen), random_);
    lasting_.rehearse(random_);
  }

  // The target is in one place, so whatever resembles it elsewhere is something to tell it from.
  void patrol(float confidence) {
    const std::optional<Box> other = ferns_.patrol(frame_, pose_.box(), random_);
    if (!other) return;
    const Peak peak = inspect(Pose::of(*other));
    // One that looks clearly better than what is followed may be the target itself.
    if (peak.score < kLookAlikeAbove || peak.score > confidence + kRivalMargin) return;
    View look_alike(frame_, window_, peak.pose, 0);
    quick_.learn({{&look_alike, 0, 0, 0}}, kLookAlikeRate);
    lasting_.reject(std::move(look_alike), kLookAlikeRate, random_);
  }

  TrackerSettings settings_;
  Random random_;
  Frame frame_;
  Pose pose_;
  float first_shape_;
  TaperedWindow window_;
  LastingModel lasting_;
  CorrelationFilter quick_;
  FernDetector ferns_;
  ColourDetector colours_;
  std::array<float, 2> velocity_ = {};
  float spin_ = 0;                        // radians a frame
  float usual_score_ = kFirstUsualScore;  // a running mean of the lasting filter's
  float recent_score_ = 1;                // a quicker one
  int64_t time_ = 0;
  int frames_lost_ = 0;
};

void TrackerSettings::check() const {
  require(lost_below > 0 && lost_below <= found_above && found_above < 1,
          "lost_below and found_above must be between 0 and 1, and in that order, not ", lost_below, " and ",
          found_above);
}

Tracker::Tracker(const TrackerSettings& settings) : settings_(settings) { settings.check(); }
Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

Sighting Tracker::init(const ImageView& frame, const Box& box) {
  frame.check();
  const auto require_box = [&](bool condition, const auto&... fault) {
    require(condition, "the box (", box.x0, ", ", box.y0, ", ", box.x1, ", ", box.y1, ") ", fault...);
  };
  require_box(std::isfinite(box.width()) && std::isfinite(box.height()), "is not finite");
  require_box(!box.empty(), "is empty: give its corners x0, y0, x1, y1, with x0 < x1 and y0 < y1");
  const Box inside = intersection(box, frame.bounds());
  require_box(!inside.empty(), "is outside the frame of ", frame.width, " x ", frame.height, " pixels");
  require_box(std::min(inside.width(), inside.height()) >= kMinSide, "has ", inside.width(), " x ",
              inside.height(), " pixels inside the frame; a target needs at least ", kMinSide, " x ",
              kMinSide);
  stream_ = std::make_unique<Stream>(settings_, frame, inside);
  return {inside, 1};
}

std::optional<Sighting> Tracker::update(const ImageView& frame) {
  require(stream_ != nullptr, "the tracker has no target yet; call init first");
  return stream_->update(frame);
}

}  // namespace fernery
