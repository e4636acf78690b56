// Four learners share the work. A quick filter follows the target from frame to frame. A slow one, the
// lasting model's, judges whether what is followed is still the target. Ferns on colour help with both,
// whatever the target's shape. Ferns on grey patches propose where in the frame it may be when it is lost.
// None of them learns while it is. Motion tells it from its twins.
#include <utility>

#include "fernery/core/error.hpp"
#include "fernery/tasks/track.hpp"
#include "tasks/track/fern_detector.hpp"
#include "tasks/track/judge.hpp"
#include "tasks/track/lasting_model.hpp"
#include "tasks/track/score_record.hpp"
#include "tasks/track/twins.hpp"

namespace fernery {
namespace {

using namespace track;

// Following. How far the target is looked for around its expected place, and a twin around its own, in cells.
constexpr int kReach = 10, kTwinReach = 3;
constexpr float kInertia = 0.012F;
// The weight of a window's mean colour posterior, beside the quick filter's score, in placing the box.
constexpr float kColourWeight = 0.7F;
// Scores that vary by less than this across the surroundings come from a blank picture.
constexpr float kLeastRelief = 0.1F;
// Below this confidence the target is looked for further off, where it must score at least the second number.
constexpr float kJoltBelow = 0.4F, kJoltNeeds = 0.35F, kJoltInertia = 0.0005F;
constexpr int kJoltReach = 22;
// When the lasting score drops below this share of a recent mean that was above the second number, the target
// may have turned. Another angle must score the third, and gain the fourth.
constexpr float kSuddenDrop = 0.7F, kSteadyAbove = 0.75F, kTurnNeeds = 0.65F, kTurnMargin = 0.25F;

// Size and angle are measured mostly by the lasting filter, since errors in them would otherwise add up, and
// in full only from this score.
constexpr float kLastingShareInSize = 0.6F, kFullyMeasuredAbove = 0.6F;
// Each frame takes these shares off the change of shape, and off a lean unless the target is spinning. Most
// targets stay upright and keep their shape, and a moving limb would otherwise take the box with it.
constexpr float kShapeSpring = 0.035F, kAngleSpring = 0.05F;
// In radians, and for the last in radians a frame.
constexpr float kNearlyUpright = 0.25F, kLeaning = 0.8F, kLyingDown = 1.2F, kSpinning = 0.02F;

// Learning. The quick filter learns above the first confidence, or the second for a restless target, and
// slides back towards the lasting one.
constexpr float kQuickLearnsAbove = 0.45F, kRestlessLearnsAbove = 0.3F, kQuickRate = 0.12F,
                kQuickLeak = 0.02F;
constexpr float kColoursLearnAbove = 0.4F, kColourRate = 0.04F;
// The lasting model and the grey ferns learn above this confidence, if the judge gives this share of the
// usual score, and this share of the box is inside the frame.
constexpr float kLastingLearnsAbove = 0.5F, kShareOfUsual = 0.3F, kWholeShare = 0.9F;
// After a loss or a jump only the quick filter learns, for this many frames or until the judge gives this
// score.
constexpr int kProbation = 30;
constexpr float kClearedAbove = 0.45F;
constexpr int kFramesPerPatrol = 2, kFramesPerObservation = 3, kFramesPerCensus = 4;

// Look-alikes are worth learning above this score, up to this share of the target's own.
constexpr float kLookAlikeAbove = 0.1F, kIdenticalShare = 0.6F, kLookAlikeRate = 0.3F;
// They are followed as twins above this score, if the target's own is above the second.
constexpr float kTwinAbove = 0.25F, kSureAbove = 0.45F;
// A census by colour covers this many of the target's sizes. What overlaps it less than this is another
// thing.
constexpr float kNeighbourhood = 9, kApart = 0.1F;
// A target may be on a belt if it scores this much. There it is at most this many of its sizes from where the
// belt takes it.
constexpr float kConveyedAbove = 0.7F, kGate = 0.5F;

// Searching. Below this lasting score the frame is searched now and then, in case the quick filter has
// latched on to something else. A place elsewhere must be better by the margin.
constexpr float kDoubtBelow = 0.3F, kRivalMargin = 0.15F;
constexpr int kFramesPerDoubt = 4;
// After this many frames without the target, what was learned just before is undone. After the second number,
// being near the old place no longer counts for anything.
constexpr int kFramesToUndo = 5, kFramesToForgetPlace = 24;
// A lost target is taken to keep this share of its speed from frame to frame.
constexpr float kCoasting = 0.9F;
// A place that the target could hardly have reached must score up to this much more. It may be this many of
// its sizes away, and the last number more for each frame that it has been lost.
constexpr float kLeapPenalty = 0.25F, kNear = 1.5F, kNearGrowth = 0.3F;
// Searches by colour take these sizes in turn.
constexpr std::array<float, 6> kColourSizes = {1, 0.75F, 1.35F, 1, 0.55F, 1.8F};

}  // namespace

class Tracker::Stream {
 public:
  Stream(const TrackerSettings& settings, const ImageView& image, const Box& box)
      : settings_(settings),
        random_(settings.seed),
        frame_(image, box),
        pose_(Pose::of(box)),
        first_shape_(pose_.width / pose_.height),
        colours_(frame_, pose_),
        witness_(colours_, frame_, pose_),
        window_(pose_, colours_),
        lasting_(window_, first_observation()),
        quick_(window_),
        ferns_(frame_, box, random_),
        judge_{frame_, window_, lasting_.filter(), witness_} {
    const int patrols = std::clamp(2 * ferns_.patrols_needed(frame_, box), 12, 96);
    for (int i = 0; i < patrols; ++i) {
      patrol(1);
      lasting_.rehearse(random_);
    }
    census(1);
    quick_ = lasting_.filter();
  }

  std::optional<Sighting> update(const ImageView& image) {
    frame_.assign(image);
    ++time_;
    twins_.advance();
    if (twins_.passing()) drift_ = twins_.flow();
    const Pose expected = expected_pose();
    Look look = look_near(expected);
    bool present = convincing(look, expected), continuous = present && frames_lost_ == 0;

    const bool in_doubt = look.lasting < kDoubtBelow || probation_ > 0;
    if (!present || (in_doubt && time_ % kFramesPerDoubt == 0)) {
      const float to_beat = present ? look.confidence + kRivalMargin : 0;
      if (const std::optional<Pose> found = search(std::max(to_beat, settings_.found_above), expected)) {
        undo_recent_learning();
        look = follow(*found, 1);
        present = look.confidence >= settings_.lost_below;
        continuous = false;
      }
    }
    if (present) {
      settle(look, continuous);
    } else {
      miss(expected);
    }
    const bool conveyed = look.absolute() > kConveyedAbove && motion_.steady();
    const auto sight = !present ? Twins::Sight::lost : conveyed ? Twins::Sight::conveyed : Twins::Sight::seen;
    twins_.follow([this](const Pose& guess) { return judge_.inspect(guess, kTwinReach); }, pose_, drift_,
                  sight);
    if (!present) return std::nullopt;
    frame_.expose_for(pose_.box());
    const Sighting sighting = {outline(), std::min(look.confidence, 1.F)};
    learn(std::move(look));
    return sighting;
  }

 private:
  struct Look {
    Observation seen;
    Response response;  // the quick filter's
    float lasting;      // the lasting filter's score
    float score;        // the mean of both filters' scores
    float colour;       // the evidence of colour
    float confidence;   // the score against the usual one, with that evidence

    float judged() const { return lasting + colour; }
    float absolute() const { return score + colour; }
  };

  Observation first_observation() {
    Observation seen(frame_, window_, View(frame_, window_, pose_, kReach), {0, 0, 1, pose_});
    seen.probe(frame_, window_);
    window_.emphasise(seen.centre().posteriors());
    return seen;
  }

  Pose expected_pose() const {
    if (frames_lost_ > 0) return drift_.from(pose_);
    const Pose next = motion_.next(pose_);
    // A belt's speed is known better than that of one thing on it, which may be half hidden.
    return twins_.passing() ? drift_.from(next.at(pose_.x, pose_.y)) : next;
  }

  // The best place by the quick filter's response and by colour, other than a twin's.
  Peak place(Response response, const View& view, float inertia) const {
    const std::vector<float> means = view.colour_means(window_);
    const float middling = *std::max_element(means.begin(), means.end()) / 2;
    for (size_t i = 0; i < means.size(); ++i) response.scores[i] += kColourWeight * (means[i] - middling);
    const Peak peak = find_peak(response, view, window_, inertia);
    if (!twins_.claim(peak.pose, view.pose())) return peak;
    for (int dy = -response.reach, i = 0; dy <= response.reach; ++dy) {
      for (int dx = -response.reach; dx <= response.reach; ++dx, ++i) {
        const Pose pose = view.pose().moved(dx * window_.cell_width, dy * window_.cell_height);
        if (response.scores[i] > 0 && twins_.claim(pose, view.pose())) response.scores[i] = 0;
      }
    }
    return find_peak(response, view, window_, inertia);
  }

  Look follow(const Pose& expected, float inertia) const {
    View surroundings(frame_, window_, expected, kReach);
    Response response = quick_.respond(surroundings);
    const Peak peak = place(response, surroundings, inertia);
    Observation seen(frame_, window_, std::move(surroundings), peak);
    const float lasting = lasting_.filter().score(seen.centre());
    const float score = (lasting + quick_.score(seen.centre())) / 2;
    const float colour = witness_.evidence(frame_, peak.pose);
    const auto [least, most] = std::minmax_element(response.scores.begin(), response.scores.end());
    const bool visible = frame_.share_inside(peak.pose) > kPresentShare && *most - *least > kLeastRelief;
    const float confidence = visible ? record_.confidence(score, colour) : -1;
    return {std::move(seen), std::move(response), lasting, score, colour, confidence};
  }

  // The best look around the expected pose, allowing for a sudden turn or a jolt.
  Look look_near(const Pose& expected) {
    Look look = follow(expected, frames_lost_ < kFramesToUndo || twins_.passing() ? kInertia : 0);
    if (frames_lost_ >= kFramesToUndo) return look;

    const float dropped = kSuddenDrop * record_.recent_lasting();
    if (look.lasting < dropped && record_.recent_lasting() > kSteadyAbove) {
      const Peak turn = judge_.best_turn(expected);
      const float needed = std::max({dropped, look.lasting + kTurnMargin, settings_.found_above, kTurnNeeds});
      // Colour is the same at any angle, so it is no reason to turn.
      if (const auto pose =
              judge_.confirm(turn, needed + std::max(0.F, witness_.evidence(frame_, turn.pose))))
        return follow(*pose, 1);
    }
    if (look.confidence >= kJoltBelow || twins_.passing()) return look;

    const View wide(frame_, window_, expected, kJoltReach);
    const Pose far = place(quick_.respond(wide), wide, kJoltInertia).pose;
    if (Step::between(far, look.seen.pose()).length() < pose_.size() / 4) return look;
    Look jolted = follow(far, 1);
    if (jolted.absolute() < std::max(look.absolute() + kRivalMargin, kJoltNeeds) ||
        may_be_twin(jolted.seen.pose(), jolted.judged(), expected))
      return look;
    probation_ = kProbation;
    return jolted;
  }

  // The longer the target has been away, the more it takes to believe that it is back in the same place, and
  // the less allowance is made for its usual score.
  bool convincing(const Look& look, const Pose& expected) const {
    const float doubt = frames_lost_ == 0 ? 0 : 0.3F + 0.7F * frames_lost_ / kFramesToForgetPlace;
    const float confidence = look.confidence - doubt * std::max(0.F, look.confidence - look.absolute());
    return confidence >= settings_.lost_below + doubt * (settings_.found_above - settings_.lost_below) &&
           !may_be_twin(look.seen.pose(), look.judged(), expected);
  }

  // Whether a place that looks like the target may as well be one of its twins, known or new.
  bool may_be_twin(const Pose& pose, float score, const Pose& expected) const {
    if (twins_.passing())
      return twins_.claim(pose, expected) || frame_.share_inside(expected) <= kPresentShare ||
             Step::between(expected, pose).length() > kGate * expected.size();
    return twins_.claim(pose, expected) && score < twins_.best_score() + kRivalMargin;
  }

  float leap_penalty(const Pose& pose) const {
    if (frames_lost_ == kFramesToForgetPlace) return 0;
    const float near = (kNear + kNearGrowth * frames_lost_) * pose_.size();
    return kLeapPenalty * std::clamp(Step::between(pose_, pose).length() / near - 1, 0.F, 1.F);
  }

  // The pose anywhere in the frame that the judge scores highest, if that is at least `needed`.
  std::optional<Pose> search(float needed, const Pose& expected) {
    const Pose& last = lasting_.trusted_pose();
    Peak best;
    float penalty = 0;
    const auto consider = [&](const Pose& pose) {
      const Peak peak = judge_.inspect(pose);
      const float leap = leap_penalty(peak.pose);
      if (may_be_twin(peak.pose, peak.score, expected)) {
        if (twins_.passing() && peak.score > needed) twins_.add(peak);
      } else if (peak.score - leap > best.score - penalty) {
        best = peak;
        penalty = leap;
      }
    };
    // Steps of 7 twentieths visit every angle, and spread any few over the circle.
    const float another_angle = time_ * 7 % Judge::kAngles * kFullTurn / Judge::kAngles;
    for (const Proposal& proposal : ferns_.search(frame_, last.box())) {
      const float growth = proposal.box.width() / last.box().width();
      const Pose pose = last.scaled(growth, growth).at(proposal.box.centre_x(), proposal.box.centre_y());
      consider(pose);
      if (std::abs(last.angle) > kNearlyUpright) consider(pose.turned(-last.angle));
      if (has_turned_) consider(pose.turned(another_angle));
    }
    const float size = kColourSizes[time_ % kColourSizes.size()];
    for (const Pose& pose : witness_.search(frame_, frame_.bounds(), last.scaled(size, size))) consider(pose);
    return judge_.confirm(best, needed + penalty);
  }

  void undo_recent_learning() {
    quick_ = lasting_.filter();
    lasting_.discard_pending();
  }

  void miss(const Pose& expected) {
    if (twins_.passing() || frame_.share_inside(expected) > kPresentShare)
      pose_ = pose_.at(expected.x, expected.y);
    if (!twins_.passing()) drift_ = drift_.towards({}, 1 - kCoasting);
    frames_lost_ = std::min(frames_lost_ + 1, kFramesToForgetPlace);
    if (frames_lost_ != kFramesToUndo) return;
    undo_recent_learning();
    pose_ = lasting_.trusted_pose().at(pose_.x, pose_.y);
  }

  // Measures the size and angle, and takes the result as the target's pose.
  void settle(Look& look, bool continuous) {
    CorrelationFilter gauge = quick_;
    gauge.blend(lasting_.filter(), kLastingShareInSize);
    look.seen.probe(frame_, window_);
    look.seen.measure(gauge, std::clamp(look.score / kFullyMeasuredAbove, 0.F, 1.F));
    const Pose before = std::exchange(pose_, look.seen.pose());
    pose_.angle = std::remainder(pose_.angle, kFullTurn);
    if (std::abs(pose_.angle) < kLeaning && std::abs(motion_.spin()) < kSpinning)
      pose_.angle *= 1 - kAngleSpring;
    has_turned_ |= std::abs(pose_.angle) > kLyingDown;
    const float stretch = std::pow(first_shape_ * pose_.height / pose_.width, kShapeSpring);
    const float longest = 2 * std::max(frame_.bounds().width(), frame_.bounds().height());
    pose_.width = std::clamp<float>(pose_.width * stretch, kMinSide, longest);
    pose_.height = std::clamp<float>(pose_.height / stretch, kMinSide, longest);

    frames_lost_ = 0;
    if (continuous) {
      motion_.add(before, pose_);
    } else {
      motion_ = Motion(twins_.passing() ? drift_ : Step{});
      probation_ = kProbation;
    }
    drift_ = motion_.velocity();
    probation_ = look.judged() > kClearedAbove ? 0 : std::max(0, probation_ - 1);
  }

  // A limb or a stripe can tilt the pose of a target that is upright as a whole. So unless it is rigid, its
  // box turns only with a large angle.
  Box outline() const {
    const float large = std::clamp(2 * std::abs(pose_.angle) / kLyingDown - 1, 0.F, 1.F);
    return pose_.turned((std::max(record_.rigidity(), large) - 1) * pose_.angle).box();
  }

  void learn(Look look) {
    if (look.confidence >
        kQuickLearnsAbove + record_.restlessness() * (kRestlessLearnsAbove - kQuickLearnsAbove)) {
      window_.emphasise(look.seen.centre().posteriors());
      quick_.learn(look.seen.examples(look.response), kQuickRate);
      if (look.confidence > kColoursLearnAbove && probation_ == 0) {
        witness_.learn(frame_, pose_);
        colours_.learn(frame_, pose_, kColourRate);
      }
    }
    quick_.blend(lasting_.filter(), kQuickLeak);
    record_.add(look.score, look.lasting);
    const bool trusted = probation_ == 0 && look.confidence > kLastingLearnsAbove &&
                         look.judged() > kShareOfUsual * record_.usual() &&
                         frame_.share_inside(pose_) > kWholeShare;
    if (!trusted) return;
    ferns_.learn_target(frame_, pose_.box(), random_);
    if (time_ % kFramesPerPatrol == 0) patrol(look.absolute());
    if (time_ % kFramesPerCensus == 1) census(look.absolute());
    if (time_ % kFramesPerObservation == 0) lasting_.submit(std::move(look.seen), random_);
    lasting_.rehearse(random_);
  }

  void patrol(float own_score) {
    if (const std::optional<Box> other = ferns_.patrol(frame_, pose_.box(), random_))
      tell_apart(Pose::of(*other), own_score);
  }

  // Looks nearby for things of the target's colours. Where there is one twin, there may be many more.
  void census(float own_score) {
    const float side = kNeighbourhood * pose_.size();
    std::vector<Pose> places = witness_.search(frame_, Box::around(pose_.x, pose_.y, side, side), pose_);
    if (twins_.identical()) {
      for (const Proposal& other : ferns_.others(frame_, pose_.box()))
        places.push_back(pose_.at(other.box.centre_x(), other.box.centre_y()));
    }
    for (const Pose& place : places) {
      if (iou(place.box(), pose_.box()) < kApart) tell_apart(place, own_score);
    }
  }

  // The target is in one place, so whatever resembles it elsewhere is something to tell it from.
  void tell_apart(const Pose& other, float own_score) {
    const Peak peak = judge_.inspect(other);
    // One that looks clearly better than what is followed may be the target itself.
    if (peak.score < kLookAlikeAbove || peak.score > own_score + kRivalMargin) return;
    if (peak.score > kTwinAbove && own_score > kSureAbove) twins_.add(peak);
    // Learning that an identical thing is not the target would only unlearn the target.
    if (peak.score > std::max(kTwinAbove, kIdenticalShare * own_score)) return;
    View look_alike(frame_, window_, peak.pose, 0);
    quick_.learn({{&look_alike, 0, 0, 0}}, kLookAlikeRate);
    lasting_.reject(std::move(look_alike), kLookAlikeRate, random_);
  }

  TrackerSettings settings_;
  Random random_;
  Frame frame_;
  Pose pose_;
  float first_shape_;
  ColourFerns colours_;
  ColourWitness witness_;
  TaperedWindow window_;
  LastingModel lasting_;
  CorrelationFilter quick_;
  FernDetector ferns_;
  Judge judge_;
  ScoreRecord record_;
  Twins twins_;
  Motion motion_;
  Step drift_;  // how the target is taken to move while it is lost
  bool has_turned_ = false;
  int64_t time_ = 0;
  int frames_lost_ = 0, probation_ = 0;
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
