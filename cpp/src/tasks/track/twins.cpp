#include "tasks/track/twins.hpp"

namespace fernery::track {
namespace {

constexpr size_t kMostTwins = 24;
// Two poses are at one place within this share of their width and height.
constexpr float kSamePlace = 0.5F;
// A twin is seen above this score, and dropped when it has not been for this many frames.
constexpr float kSeenAbove = 0.2F;
constexpr int kMostMisses = 10;
// A twin is identical above this score.
constexpr float kIdenticalAbove = 0.55F;
// A twin passes if it moves by this share of its size in a frame, once it has been seen this many times.
constexpr float kPassingSpeed = 0.01F;
constexpr int kSettled = 3;
// More are expected for this many frames after the last.
constexpr int kFramesToExpect = 60;
// A twin is seen whole above this share of its usual score, which is its best lately.
constexpr float kWholeShare = 0.9F, kUsualDecay = 0.99F;
constexpr float kStepRate = 0.4F, kScoreDecay = 0.995F;

// In widths and heights of the first pose.
float distance(const Pose& a, const Pose& b) {
  const Box box = a.box();
  return std::hypot((a.x - b.x) / box.width(), (a.y - b.y) / box.height());
}

Step median(std::vector<Step> steps) {
  const auto middle = steps.begin() + static_cast<ptrdiff_t>(steps.size() / 2);
  std::nth_element(steps.begin(), middle, steps.end(),
                   [](const Step& a, const Step& b) { return a.length() < b.length(); });
  return *middle;
}

}  // namespace

bool Twins::identical() const { return best_score_ > kIdenticalAbove; }

void Twins::add(const Peak& peak) {
  const Pose& pose = peak.pose;
  best_score_ = std::max(best_score_, peak.score);
  const auto same = [&](const Twin& twin) { return distance(twin.pose, pose) < kSamePlace; };
  if (twins_.size() == kMostTwins || std::any_of(twins_.begin(), twins_.end(), same)) return;
  twins_.push_back(passing() ? Twin{pose, flow_, 1} : Twin{pose, {}});
}

bool Twins::claim(const Pose& pose, const Pose& expected) const {
  const float limit = std::min(kSamePlace, distance(pose, expected));
  return std::any_of(twins_.begin(), twins_.end(),
                     [&](const Twin& twin) { return distance(pose, twin.pose) < limit; });
}

void Twins::advance() {
  for (Twin& twin : twins_) twin.pose = twin.step.from(twin.pose);
}

void Twins::follow(const std::function<Peak(const Pose&)>& locate, const Pose& target, const Step& step,
                   Sight sight) {
  const bool seen = sight != Sight::lost;
  if (seen) best_score_ *= kScoreDecay;
  std::vector<Step> steps;
  for (Twin& twin : twins_) {
    Peak peak = locate(twin.pose);
    // A new one may stand still, or move as the target does.
    if (twin.sightings == 0) {
      if (const Peak moved = locate(step.from(twin.pose)); moved.score > peak.score) peak = moved;
    }
    // Where the two cross, it cannot be told which is seen, and the twin is taken to keep its course.
    if (peak.score < kSeenAbove || (seen && distance(target, peak.pose) < kSamePlace)) {
      twin.misses += twin.sightings == 0 ? kMostMisses : 1;
      continue;
    }
    const Step taken = Step::between(twin.step.from(twin.pose, -1), peak.pose);
    // One that is partly hidden, or partly outside the frame, only seems to slow down.
    if (peak.score > kWholeShare * twin.usual_score)
      twin.step = twin.step.towards(taken, twin.sightings == 0 ? 1 : kStepRate);
    twin.usual_score = std::max(peak.score, kUsualDecay * twin.usual_score);
    twin.pose = peak.pose;
    twin.sightings = std::min(twin.sightings + 1, kSettled);
    twin.misses = 0;
    if (seen) best_score_ = std::max(best_score_, peak.score);
    const bool alike = std::hypot(twin.step.x - step.x, twin.step.y - step.y) < step.length() / 2;
    twin.in_step = twin.sightings == kSettled && (alike || (twin.in_step && !seen));
    if (twin.in_step) steps.push_back(twin.step);
  }
  const auto gone = [](const Twin& twin) { return twin.misses >= kMostMisses; };
  twins_.erase(std::remove_if(twins_.begin(), twins_.end(), gone), twins_.end());

  const bool on_a_belt = seen ? sight == Sight::conveyed && identical() : passing();
  flow_ = steps.empty() ? step : median(steps);
  passing_for_ = on_a_belt && !steps.empty() && flow_.length() > kPassingSpeed * target.size()
                     ? kFramesToExpect
                     : std::max(0, passing_for_ - 1);
}

}  // namespace fernery::track
