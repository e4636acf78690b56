// Recognised keypoints that agree propose a homography, and aligning the reference's own pixels with the
// frame's refines it and decides whether it is real. The keypoints on a copy are then set aside, so that
// those of the next can be heard.
#include "tasks/planar/keypoint_finder.hpp"

#include "tasks/planar/consensus.hpp"
#include "tasks/planar/print.hpp"
#include "tasks/planar/recognition.hpp"
#include "tasks/planar/regions.hpp"
#include "tasks/planar/template.hpp"

namespace fernery::planar {
namespace {

// The levels up to this size are searched first. A target that fills much of the frame needs no more.
constexpr int kFirstSearchPixels = 200000;
// In each search: proposals that get a glance, keypoints that a glance looks at, and proposals that are
// aligned.
constexpr size_t kGlances = 20, kPlacesGlancedAt = 6, kProposals = 4;
constexpr float kSameCopy = 0.75F;  // of what is in view of a pose, that another covers

std::vector<Landmark> read_landmarks(const Archive& archive, const ScaleSpace& picture) {
  const auto levels = archive.get_within<int32_t>("levels", {Archive::kAny}, 0, picture.levels() - 1);
  const Archive::Shape pairs = {static_cast<int64_t>(levels.size()), 2};
  const auto positions = archive.get_within<float>("positions", pairs, 0, extent_of(picture));
  const auto directions = archive.get_within<float>("directions", pairs, -1.01F, 1.01F);
  std::vector<Landmark> landmarks;
  landmarks.reserve(levels.size());
  for (size_t i = 0; i < levels.size(); ++i)
    landmarks.push_back(
        {{positions[2 * i], positions[2 * i + 1], directions[2 * i], directions[2 * i + 1]}, levels[i]});
  return landmarks;
}

void recognise(const ScaleSpace& frame, int level, const PixelPairs& tests, const FernVotes& votes,
               Span<const Landmark> landmarks, std::vector<Match>& matches) {
  std::vector<Keypoint> keypoints = level_keypoints(frame[level]);
  FernVotes::Codes codes(static_cast<int>(keypoints.size()), tests.ferns());
  encode(frame[level], keypoints, tests, codes);
  const std::vector<FernVotes::Winner> winners = votes.winners(codes);
  const float spacing = ScaleSpace::spacing(level);
  for (size_t i = 0; i < keypoints.size(); ++i) {
    const Keypoint& seen = keypoints[i];
    const auto& [known, known_level] = landmarks[winners[i].label];
    const float zoom = spacing / ScaleSpace::spacing(known_level);
    const Point turn = {zoom * (seen.cos * known.cos + seen.sin * known.sin),
                        zoom * (seen.sin * known.cos - seen.cos * known.sin)};
    const Point to = to_image({seen.x, seen.y}, level);
    matches.push_back({{known.x, known.y}, to, turn, spacing, winners[i].score, winners[i].label});
  }
}

// The few proposals whose own keypoints look most as they should. This costs far less than aligning each.
std::vector<Proposal> shortlist(std::vector<Proposal> proposals, const ScaleSpace& reference,
                                const ScaleSpace& frame) {
  const auto larger = [](const Proposal& a, const Proposal& b) {
    return a.support.size() > b.support.size();
  };
  std::stable_sort(proposals.begin(), proposals.end(), larger);
  std::vector<Proposal> best;
  for (size_t i = 0; i < std::min(kGlances, proposals.size()) && best.size() < kProposals; ++i) {
    const Proposal& proposal = proposals[i];
    const Span<const Point> places(proposal.support.data(),
                                   std::min(kPlacesGlancedAt, proposal.support.size()));
    const int level = ScaleSpace::level_of(proposal.spacing);
    if (proposal.support.size() >= Proposal::kAmpleSupport ||
        count_likenesses(reference, places, frame, level, proposal.homography) >= 2)
      best.push_back(proposal);
  }
  return best;
}

struct Copy {
  Placement placement;
  Homography to_picture;
};

}  // namespace

KeypointFinder::KeypointFinder(const Archive& archive, const Grey& picture, const Grey& mask, bool strict)
    : mask_(mask),
      strict_(strict),
      picture_(mask.width() == 0 ? picture : filled(picture, mask)),
      landmarks_(read_landmarks(archive, picture_)),
      tests_(archive.section("tests")),
      votes_(archive.section("ferns"), tests_.ferns(), tests_.bits(), static_cast<int>(landmarks_.size())) {
  require_intact(tests_.width() == kKeypointPatchSide && tests_.height() == kKeypointPatchSide,
                 "its tests are for patches of another size");
}

bool KeypointFinder::acceptable(const Alignment& alignment, const ScaleSpace& frame) const {
  const float width = picture_[0].width(), height = picture_[0].height();
  for (const Point corner : {Point{0, 0}, Point{width, 0}, Point{width, height}, Point{0, height}}) {
    if (!(alignment.homography.depth(corner) > 0)) return false;  // it would be behind the camera
  }
  return !strict_ ||
         !print_differs(picture_, mask_, frame, alignment.homography, ScaleSpace::spacing(alignment.level));
}

bool KeypointFinder::covers(const Homography& to_picture, Point seen) const {
  const Point at = to_picture(seen);
  return inside(picture_[0], at) &&
         (mask_.width() == 0 || mask_.at(static_cast<int>(at.x), static_cast<int>(at.y)) != 0);
}

// Where some of the landmarks are in the frame, and the share of them that are in it.
std::vector<Point> KeypointFinder::places_in_view(const Homography& pose, const ScaleSpace& frame,
                                                  float& share) const {
  const size_t count = std::min<size_t>(landmarks_.size(), 200);
  std::vector<Point> places;
  for (size_t i = 0; i < count; ++i) {
    const Point place = pose({landmarks_[i].point.x, landmarks_[i].point.y});
    if (inside(frame[0], place)) places.push_back(place);
  }
  share = static_cast<float>(places.size()) / static_cast<float>(count);
  return places;
}

std::vector<Placement> KeypointFinder::find(const ScaleSpace& frame, bool all) const {
  const auto pixels = [&](int level) { return int64_t{frame[level].width()} * frame[level].height(); };
  std::vector<Match> unexplained, matches;
  std::vector<Copy> copies;
  std::vector<Homography> settled;  // from the frame, for each pose that needs no further look
  // Another pose of a known copy replaces it, if it is better.
  const auto keep = [&](const Alignment& alignment) {
    float share = 0;
    const std::vector<Point> places = places_in_view(alignment.homography, frame, share);
    const Copy copy = {{alignment.homography, alignment.inliers, share * alignment.inliers / alignment.tried},
                       alignment.homography.inverse()};
    for (Copy& known : copies) {
      const auto covered = [&](Point place) { return covers(known.to_picture, place); };
      if (all && std::count_if(places.begin(), places.end(), covered) < kSameCopy * places.size()) continue;
      if (alignment.inliers > known.placement.inliers) known = copy;
      return;
    }
    copies.push_back(copy);
  };
  // Whether there were any matches on it.
  const auto set_aside = [&](const Homography& to_picture) {
    const size_t before = unexplained.size();
    const auto explained = [&](const Match& match) { return covers(to_picture, match.to); };
    unexplained.erase(std::remove_if(unexplained.begin(), unexplained.end(), explained), unexplained.end());
    return unexplained.size() < before;
  };

  for (int level = frame.levels() - 1; level >= 0; --level) {
    const size_t known = matches.size();
    recognise(frame, level, tests_, votes_, landmarks_, matches);
    if (all) {
      unexplained.insert(unexplained.end(), matches.begin() + known, matches.end());
      for (const Homography& to_picture : settled) set_aside(to_picture);
    }
    if (level > 0 && (level % 2 != 0 || pixels(level - 2) <= kFirstSearchPixels)) continue;
    for (bool again = true; again;) {
      again = false;
      if (all) matches = unexplained;
      keep_best(matches, landmarks_.size());
      for (const Proposal& proposal : shortlist(propose(matches), picture_, frame)) {
        const Alignment alignment =
            align(picture_, landmarks_, frame, widen(proposal, matches, extent_of(picture_)));
        if (!alignment.convincing() ||
            (!all && !copies.empty() && copies[0].placement.inliers >= alignment.inliers))
          continue;
        const bool is_copy = acceptable(alignment, frame);
        if (is_copy) keep(alignment);
        if (!all && is_copy && alignment.conclusive()) return {copies[0].placement};
        // A doubtful pose may yet be bettered at a finer level.
        if (!all || !(alignment.conclusive() || level == 0)) continue;
        settled.push_back(alignment.homography.inverse());
        again = set_aside(settled.back()) || again;
      }
    }
  }
  std::vector<Placement> placements;
  placements.reserve(copies.size());
  for (const Copy& copy : copies) placements.push_back(copy.placement);
  std::stable_sort(placements.begin(), placements.end(), is_better);
  return placements;
}

}  // namespace fernery::planar
