// Learns a flat object from one picture and finds its copies in others.
//
// A textured object, seen from any side, is known by its keypoints, which ferns learn from synthetic views
// (after Özuysal, Fua and Lepetit, 2007). A plain part, and anything under a fixed camera, is known by its
// edges. Pixel centres are whole numbers, as in OpenCV.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "fernery/features/keypoints.hpp"
#include "fernery/learn/fern_votes.hpp"
#include "fernery/learn/pixel_pairs.hpp"

namespace fernery {

namespace planar {
class EdgeFinder;
class KeypointFinder;
}  // namespace planar

/// What may differ between the reference and a copy of it.
enum class Motion : uint8_t {
  rigid,        ///< place and angle
  similar,      ///< and size
  perspective,  ///< and tilt
};

struct PlanarSettings {
  int keypoints = 3000;  ///< at most, over all scales; 4,096 is the limit
  int ferns = 24;        ///< time a keypoint and the file's size grow in step with this
  int bits = 14;         ///< at most; a target with few keypoints gets shorter ferns
  int views = 600;       ///< learning time grows in step with this
  float max_tilt = 70;   ///< degrees between the line of sight and the target's normal, in the views
  uint64_t seed = 0;
  Motion motion = Motion::perspective;
  bool strict = true;  ///< refuse a copy that what is visible contradicts
  // For a target that is known by its edges.
  float min_scale = 0.25F, max_scale = 4;  ///< unless rigid; time goes mostly to the smallest sizes
  float min_score = 0.35F;                 ///< a little under what a half-hidden copy gets

  void check() const;
};

struct Point {
  float x = 0, y = 0;
};

/// Where a target is in an image.
struct PlanarPose {
  std::array<double, 9> homography = {};  ///< from reference to image, row by row, ending in 1
  /// Where the reference's (0, 0), (width, 0), (width, height) and (0, height) fall.
  std::array<Point, 4> corners = {};
  int inliers = 0;  ///< patches or edge points of the reference that were seen where they should be
  Point centre;     ///< where the reference's middle, ((width - 1) / 2, (height - 1) / 2), falls
  float angle = 0;  ///< there, in degrees clockwise, from 0 up to 360
  float scale = 1;  ///< there
  float score = 0;  ///< the share of the reference that matched
};

/// A keypoint of the reference: one of the ferns' classes.
struct Landmark {
  Keypoint point;  ///< in the pixels of level 0
  int level = 0;
};

class PlanarTarget {
 public:
  /// Throws InvalidInput if the reference is too small or too plain to be found again. A mask has one
  /// channel and the reference's size, and is other than 0 on the part.
  static PlanarTarget fit(const ImageView& reference, const PlanarSettings& settings = {},
                          const Execution& execution = {},
                          const std::optional<ImageView>& mask = std::nullopt);
  explicit PlanarTarget(const Archive& archive);
  static PlanarTarget load(const std::filesystem::path& path) { return load_model<PlanarTarget>(path); }
  const Archive& archive() const { return archive_; }
  void save(const std::filesystem::path& path) const { archive_.save(path); }

  /// The pose of one copy, or nothing if there is none. Runs on the calling thread.
  std::optional<PlanarPose> locate(const ImageView& image) const;
  /// Every copy, best first.
  std::vector<PlanarPose> locate_all(const ImageView& image) const { return find(image, true); }

  /// The size of the reference.
  int width() const { return width_; }
  int height() const { return height_; }
  /// The keypoints that were learned, in the reference's pixels. None if it is known by edges alone.
  std::vector<Point> keypoints() const;

 private:
  PlanarTarget(const Archive& archive, std::shared_ptr<const planar::EdgeFinder> edges);
  std::vector<PlanarPose> find(const ImageView& image, bool all) const;

  Archive archive_;
  PixelRange range_;
  int width_, height_;
  float reduction_;  // reference pixels to one pixel of the stored picture
  std::shared_ptr<const planar::KeypointFinder> keypoints_;
  std::shared_ptr<const planar::EdgeFinder> edges_;
};

}  // namespace fernery
