#include "tasks/segment/patch_forest.hpp"

#include <array>

#include "fernery/features/channel_reader.hpp"

namespace fernery::segment {
namespace {

// Every test, plain or combined, with its terms collected.
struct PixelTest {
  uint32_t p, q;
  float p_weight, q_weight, gap_weight;

  float respond(int p_value, int q_value) const {
    return p_weight * static_cast<float>(p_value) + q_weight * static_cast<float>(q_value) +
           gap_weight * static_cast<float>(std::abs(p_value - q_value));
  }
};

class PatchSource : public SourceOf<PixelTest> {
 public:
  PatchSource(const uint8_t* patches, uint32_t values, size_t examples, bool combined)
      : patches_(patches), values_(values), examples_(examples), combined_(combined) {}

  size_t examples() const override { return examples_; }

  PixelTest draw_test(Random& random) const override {
    std::array<float, 4> weights = {};  // of p, p + q, p - q and |p - q|
    if (combined_) {
      for (float& weight : weights) weight = random.uniform(-1, 1);
    } else {
      weights[random.below(4)] = 1;
    }
    return {random.below(values_), random.below(values_), weights[0] + weights[1] + weights[2],
            weights[1] - weights[2], weights[3]};
  }

  void respond_to(const PixelTest& test, Span<const uint32_t> examples, float* responses) const override {
    const uint8_t *p = patches_ + test.p * examples_, *q = patches_ + test.q * examples_;
    const PixelTest own = test;  // a copy, which the responses cannot alias
    for (size_t i = 0; i < examples.size(); ++i) responses[i] = own.respond(p[examples[i]], q[examples[i]]);
  }

 private:
  const uint8_t* patches_;
  uint32_t values_;
  size_t examples_;
  bool combined_;
};

void check_size(int patch_size) {
  require(patch_size >= 1 && patch_size <= kMaxPatchSize && patch_size % 2 == 1,
          "patch_size must be an odd number from 1 to ", kMaxPatchSize, ", not ", patch_size);
}

}  // namespace

PatchImage::PatchImage(const ImageView& image, Span<const Scaling> scalings, int patch_size)
    : width_(image.width), height_(image.height) {
  check_size(patch_size);
  ChannelReader reader(image, scalings);
  const int channels = static_cast<int>(scalings.size()), radius = patch_size / 2,
            rows = height_ + 2 * radius;
  bytes_.resize(width_ + 2 * radius, rows * channels);
  Plane<float> values(width_, channels);
  for (int y = 0; y < rows; ++y) {
    reader.read(std::clamp(y - radius, 0, height_ - 1), values);
    for (int c = 0; c < channels; ++c) {
      for (int x = 0; x < bytes_.width(); ++x) {
        const float value = values.at(std::clamp(x - radius, 0, width_ - 1), c);
        bytes_.at(x, c * rows + y) = static_cast<uint8_t>(std::min(255.F, std::max(0.F, value + 0.5F)));
      }
    }
  }
  for (int c = 0; c < channels; ++c) {
    for (int y = 0; y < patch_size; ++y) {
      for (int x = 0; x < patch_size; ++x) offsets_.push_back((c * rows + y) * bytes_.stride() + x);
    }
  }
}

Buffer<uint8_t> PatchImage::patches(Span<const Pixel> pixels) const {
  for (const Pixel pixel : pixels)
    require(pixel.x >= 0 && pixel.y >= 0 && pixel.x < width_ && pixel.y < height_, "a pixel is outside");
  Buffer<uint8_t> values(offsets_.size() * pixels.size());
  uint8_t* next = values.data();
  for (const ptrdiff_t offset : offsets_) {
    for (const Pixel pixel : pixels) *next++ = patch(pixel.x, pixel.y)[offset];
  }
  return values;
}

Archive PatchForest::grow(const uint8_t* patches, int channels, const Labels& labels,
                          const PatchForestSettings& settings, const Execution& execution) {
  check_size(settings.patch_size);
  const size_t examples = labels.classes.size();
  labels.check(examples);
  const PatchSource source(patches, settings.patch_size * settings.patch_size * channels, examples,
                           settings.combined);
  const std::vector<float> weights = labels.balanced_weights();
  const Labels balanced = {labels.classes, labels.class_count, weights};

  ForestSettings forest;
  forest.trees = settings.trees;
  forest.tree.max_depth = settings.max_depth;
  forest.tree.candidates = settings.candidates;
  forest.tree.criterion = Criterion::entropy;
  forest.tree.thresholds = Thresholds::normal;
  forest.sample_share = std::min(1.0, settings.tree_examples / static_cast<double>(examples));
  forest.fill = Fill::all;
  forest.seed = settings.seed;

  Archive archive;
  archive.put_scalar<int32_t>("patch_size", settings.patch_size);
  archive.put_section("forest", Forest::grow(source, balanced, forest, execution).voting().archive());
  return archive;
}

PatchForest::PatchForest(const Archive& archive, int channels)
    : patch_size_(archive.scalar<int32_t>("patch_size", 1, kMaxPatchSize)),
      forest_(archive.section("forest"), kWordsIn<PixelTest>) {
  require_intact(patch_size_ % 2 == 1, "patch_size is even");
  const uint32_t values = patch_size_ * patch_size_ * channels;
  for (size_t split = 0; split < forest_.trees().splits().size(); ++split) {
    const auto test = test_as<PixelTest>(forest_.trees().test(split));
    require_intact(test.p < values && test.q < values && std::isfinite(test.respond(1, 2)),
                   "a pixel test is out of range");
  }
}

Lattice PatchForest::classify(const PatchImage& image, int step_log2, const Execution& execution) const {
  Lattice lattice(image.width(), image.height(), step_log2, classes());
  const Span<const ptrdiff_t> offsets = image.offsets();
  const int trees = forest_.trees().size(), width = lattice.width();
  parallel_for(lattice.height(), execution, [&](size_t row, int) {
    const int j = static_cast<int>(row), y = std::min(lattice.pixel(j), image.height() - 1);
    // Tree by tree, so that neighbouring pixels find their nodes in the cache.
    std::vector<uint32_t> leaves(static_cast<size_t>(trees) * width);
    for (ptrdiff_t tree = 0; tree < trees; ++tree) {
      for (ptrdiff_t i = 0; i < width; ++i) {
        const uint8_t* patch = image.patch(std::min(lattice.pixel(i), image.width() - 1), y);
        leaves[i * trees + tree] = forest_.trees().leaf(tree, [&](const TestWord* words) {
          const auto test = test_as<PixelTest>(words);
          return test.respond(patch[offsets[test.p]], patch[offsets[test.q]]);
        });
      }
    }
    std::vector<float> votes(classes());
    for (ptrdiff_t i = 0; i < width; ++i) {
      forest_.posteriors().average({&leaves[i * trees], static_cast<size_t>(trees)}, votes.data());
      for (int c = 0; c < classes(); ++c) lattice.posteriors[c].at(i, j) = votes[c];
    }
  });
  return lattice;
}

}  // namespace fernery::segment
