// Chooses how a reference is found, by its keypoints or its edges, and turns what is found into poses.
#include "tasks/planar/edge_finder.hpp"
#include "tasks/planar/keypoint_finder.hpp"

namespace fernery {
namespace planar {
namespace {

constexpr int kSmallestSide = 8, kSmallestSideInPerspective = 48;
constexpr int kMaxAspect = 32;
// A larger reference is reduced to this, which bounds the time to learn it and the size of its file.
constexpr float kWorkingPixels = 600000;
constexpr float kTiltOfFixedCamera = 30;  // views with some tilt teach the ferns to bear with more
constexpr float kLeastScale = 0.01F, kMostScale = 100, kLeastScore = 0.1F;

// Reduces a picture to the working size and returns the factor.
float reduce(Grey& picture) {
  const float needed = std::sqrt(static_cast<float>(picture.width()) * picture.height() / kWorkingPixels);
  float done = 1;
  Grey smaller;
  while (2 * done <= needed) {
    done *= 2;
    halve(picture, smaller);
    std::swap(picture, smaller);
  }
  if (needed < 1.1F * done) return done;
  shrink(picture, needed / done, smaller);
  picture = std::move(smaller);
  return needed;
}

// At the working size, and with no pixels if it leaves nothing out.
Grey working_mask(const ImageView& mask, const ImageView& reference) {
  mask.check();
  require(mask.width == reference.width && mask.height == reference.height && mask.channels == 1,
          "the mask must have one channel and the reference's size, ", reference.width, " x ",
          reference.height);
  Grey cover(mask.width, mask.height);
  std::vector<float> row(mask.width);
  for (int y = 0; y < mask.height; ++y) {
    mask.read_row(y, row.data());
    for (int x = 0; x < mask.width; ++x) cover.at(x, y) = row[x] != 0 ? 255 : 0;
  }
  reduce(cover);
  const Grey set = where(cover, [&](int x, int y) { return cover.at(x, y) >= 128; });
  const size_t count = pixels_of(set).size();
  require(count > 0, "the mask is empty: it must be other than 0 on the part");
  return count < static_cast<size_t>(set.width()) * set.height() ? set : Grey();
}

void put_plane(const std::string& name, const Grey& plane, Archive& archive) {
  std::vector<uint8_t> pixels;
  for (int y = 0; y < plane.height(); ++y)
    pixels.insert(pixels.end(), plane.row(y), plane.row(y) + plane.width());
  archive.put<uint8_t>(name, pixels, {plane.height(), plane.width()});
}

Grey read_plane(const Archive& archive, const std::string& name, const Archive::Shape& expected) {
  const Span<const uint8_t> pixels = archive.get<uint8_t>(name, expected);
  const Archive::Shape& shape = archive.array(name).shape;
  require_intact(std::min(shape[0], shape[1]) >= kSmallestSide && std::max(shape[0], shape[1]) <= 8192 &&
                     pixels.size() <= 2 * kWorkingPixels,
                 "the picture's size is out of range");
  Grey plane;
  to_grey_bytes(ImageView(pixels.data(), static_cast<int>(shape[1]), static_cast<int>(shape[0])), {}, plane);
  return plane;
}

void put_edge_rules(const PlanarSettings& settings, Archive& archive) {
  const bool is_rigid = settings.motion == Motion::rigid;
  archive.put_scalar<uint8_t>("edges/motion", static_cast<uint8_t>(settings.motion));
  archive.put_scalar<float>("edges/min_scale", is_rigid ? 1 : settings.min_scale);
  archive.put_scalar<float>("edges/max_scale", is_rigid ? 1 : settings.max_scale);
  archive.put_scalar<float>("edges/min_score", settings.min_score);
}

EdgeRules read_edge_rules(const Archive& archive, float reduction, bool strict) {
  const auto least = archive.scalar<float>("edges/min_scale", kLeastScale, kMostScale);
  return {static_cast<Motion>(archive.scalar<uint8_t>("edges/motion", 0, 2)),
          least * reduction,
          archive.scalar<float>("edges/max_scale", least, kMostScale) * reduction,
          archive.scalar<float>("edges/min_score", kLeastScore, 1),
          strict,
          archive.contains("levels")};
}

Archive of_kind(const Archive& archive) {
  archive.require_kind("planar_target");
  return archive;
}

PlanarPose pose_of(const Placement& placement, float width, float height, float reduction) {
  const Point corner = {-0.5F, -0.5F}, middle = {(width - 1) / 2, (height - 1) / 2};
  const Homography map =
      placement.homography * Homography::affine(Linear() * (1 / reduction), corner, corner);
  const Linear view = map.jacobian(middle);
  PlanarPose pose = {map.h,          {{{0, 0}, {width, 0}, {width, height}, {0, height}}}, placement.inliers,
                     map(middle),    std::fmod(view.angle() * 180 / kPi + 360, 360.F),     view.zoom(),
                     placement.score};
  for (Point& point : pose.corners) point = map(point);
  for (double& entry : pose.homography) entry /= map.h[8];
  return pose;
}

}  // namespace
}  // namespace planar

using namespace planar;

void PlanarSettings::check() const {
  const auto within = [](const char* name, double value, double low, double high) {
    require(value >= low && value <= high, name, " must be from ", low, " to ", high, ", not ", value);
  };
  within("the number of keypoints", keypoints, kLeastLandmarks, FernVotes::kMaxClasses);
  within("the number of ferns", ferns, 1, 256);
  within("the number of bits", bits, 4, PixelPairs::kMaxBits);
  within("the number of views", views, 10, 20000);
  within("max_tilt", max_tilt, 0, 80);
  within("min_scale", min_scale, kLeastScale, kMostScale);
  within("max_scale", max_scale, min_scale, kMostScale);
  within("min_score", min_score, kLeastScore, 1);
}

PlanarTarget PlanarTarget::fit(const ImageView& reference, const PlanarSettings& settings,
                               const Execution& execution, const std::optional<ImageView>& mask) {
  settings.check();
  PixelRange range;
  range.include(reference);
  const bool in_perspective = settings.motion == Motion::perspective;
  const int smallest = in_perspective ? kSmallestSideInPerspective : kSmallestSide;
  const auto [shorter, longer] = std::minmax(reference.width, reference.height);
  require(shorter >= smallest && longer <= kMaxAspect * shorter, "the reference is ", reference.width, " x ",
          reference.height, " pixels; it must be at least ", smallest, " a side",
          in_perspective ? " unless the motion is rigid or similar" : "", ", and at most ", kMaxAspect,
          " times as long as it is wide");
  Grey picture;
  to_grey_bytes(reference, range.scaling(reference), picture);
  const float reduction = reduce(picture);
  const Grey part = mask ? working_mask(*mask, reference) : Grey();

  Archive archive;
  archive.put_text("kind", "planar_target");
  range.write(archive, "pixel_range");
  archive.put_scalar<int32_t>("width", reference.width);
  archive.put_scalar<int32_t>("height", reference.height);
  archive.put_scalar<float>("reduction", reduction);
  archive.put_scalar<uint8_t>("strict", settings.strict ? 1 : 0);
  put_plane("picture", picture, archive);
  if (part.width() > 0) put_plane("mask", part, archive);

  // A plain part's few keypoints do not tell it from others, but they reach steeper tilts than the search.
  const bool is_plain = Silhouette::of(Subject(picture, part)).has_value();
  PlanarSettings views = settings;
  if (!in_perspective) views.max_tilt = std::min(settings.max_tilt, kTiltOfFixedCamera);
  Archive learned = archive;
  if ((in_perspective || !is_plain) && shorter >= kSmallestSideInPerspective &&
      learn_keypoints(picture, part, views, execution, learned)) {
    if (PlanarTarget target(learned); target.locate(reference)) {
      if (in_perspective && !is_plain) return target;
      archive = std::move(learned);
    }
  }
  put_edge_rules(settings, archive);
  const EdgeRules rules = read_edge_rules(archive, reduction, settings.strict);
  PlanarTarget target(archive, std::make_shared<EdgeFinder>(picture, part, rules));
  // A mask may give an outline that the picture does not show.
  const bool may_differ = mask || rules.least_zoom > reduction || rules.most_zoom < reduction;
  require(may_differ || target.locate(reference).has_value(),
          "the reference is too small or has too little texture: it cannot be found even in itself");
  return target;
}

PlanarTarget::PlanarTarget(const Archive& archive) : PlanarTarget(archive, nullptr) {}

PlanarTarget::PlanarTarget(const Archive& archive, std::shared_ptr<const EdgeFinder> edges)
    : archive_(of_kind(archive)),
      range_(PixelRange::read(archive, "pixel_range")),
      width_(archive.scalar<int32_t>("width", 1, kMaxImageSide)),
      height_(archive.scalar<int32_t>("height", 1, kMaxImageSide)),
      reduction_(archive.scalar<float>("reduction", 1, kMaxImageSide)),
      edges_(std::move(edges)) {
  const Grey picture = read_plane(archive, "picture", {Archive::kAny, Archive::kAny});
  const Grey mask =
      archive.contains("mask") ? read_plane(archive, "mask", {picture.height(), picture.width()}) : Grey();
  const bool strict = archive.contains("strict") && archive.scalar<uint8_t>("strict", 0, 1) != 0;
  const bool has_edges = archive.contains("edges/motion");
  if (archive.contains("levels") || !has_edges)
    keypoints_ = std::make_shared<KeypointFinder>(archive, picture, mask, strict && !has_edges);
  if (!has_edges || edges_) return;
  try {
    edges_ = std::make_shared<EdgeFinder>(picture, mask, read_edge_rules(archive, reduction_, strict));
  } catch (const InvalidInput& error) {
    require_intact(false, error.what());
  }
}

std::vector<Point> PlanarTarget::keypoints() const {
  std::vector<Point> points;
  for (const auto& [point, level] : keypoints_ ? keypoints_->landmarks() : Span<const Landmark>())
    points.push_back({(point.x + 0.5F) * reduction_ - 0.5F, (point.y + 0.5F) * reduction_ - 0.5F});
  return points;
}

std::vector<PlanarPose> PlanarTarget::find(const ImageView& image, bool all) const {
  Grey grey;
  to_grey_bytes(image, range_.scaling(image), grey);
  const ScaleSpace frame(grey);
  std::vector<Placement> placements;
  if (keypoints_) placements = keypoints_->find(frame, all || edges_);
  if (edges_) placements = edges_->find(frame, placements, all);
  std::vector<PlanarPose> poses;
  poses.reserve(placements.size());
  for (const Placement& placement : placements)
    poses.push_back(pose_of(placement, width_, height_, reduction_));
  return poses;
}

std::optional<PlanarPose> PlanarTarget::locate(const ImageView& image) const {
  const std::vector<PlanarPose> poses = find(image, false);
  if (poses.empty()) return std::nullopt;
  return poses[0];
}

}  // namespace fernery
