#include "fernery/tasks/patch_ferns.hpp"

#include "core/metering.hpp"
#include "core/pixel_kernels.hpp"
#include "fernery/core/grey.hpp"
#include "fernery/core/resample.hpp"

namespace fernery {
namespace {

constexpr size_t kBlock = 256;  // patches in one item of a parallel loop
constexpr int kMaxSmoothing = 2;

PixelPairs draw_tests(const PatchFernsSettings& settings) {
  Random random(settings.seed);
  return {settings.ferns, settings.bits, settings.patch_size, settings.patch_size, settings.spread, random};
}

PixelPairs read_tests(const Archive& archive) {
  archive.require_kind("patch_ferns");
  return PixelPairs(archive.section("tests"));
}

// Brings patches to smoothed grey squares, and keeps its storage from one to the next.
class Squarer {
 public:
  Squarer(int side, int smoothing) : side_(side), smoothing_(smoothing) {}

  const Grey& operator()(const ImageView& patch) {
    patch.check();
    const Scaling scaling = full_contrast(patch);
    if (patch.width == side_ && patch.height == side_) {
      to_grey_bytes(patch, scaling, grey_);
    } else {
      to_grey_bytes(to_grey(resample(patch, patch.bounds(), side_, side_, scaling)).view(), {}, grey_);
    }
    if (smoothing_ == 0) return grey_;
    smooth(grey_, smoothing_, smoothed_);
    return smoothed_;
  }

 private:
  // The tests ignore gain and offset, so each patch may use all 256 levels. A range learned from the examples
  // would make the model depend on their order.
  Scaling full_contrast(const ImageView& patch) {
    const size_t length = static_cast<size_t>(patch.width) * patch.channels;
    const int band = static_cast<int>(std::clamp<size_t>(4096 / length, 1, patch.height));
    values_.resize(length * band);
    float darkest = INFINITY, brightest = -INFINITY;
    for (int top = 0; top < patch.height; top += band) {
      const int rows = std::min(band, patch.height - top);
      for (int y = 0; y < rows; ++y) patch.read_row(top + y, &values_[y * length]);
      float low = 0, high = 0;
      require(FERNERY_DISPATCH(finite_extremes)(values_.data(), rows * length, low, high),
              "the patch has NaN or infinite pixels");
      darkest = std::min(darkest, low);
      brightest = std::max(brightest, high);
    }
    // An odd value is clipped only if it would leave the rest so few levels that their tests tie.
    const auto is_crushed = [&](PixelRange::Extent rest) {
      return 16 * (rest.high - rest.low) < brightest - darkest;
    };
    if (patch.type != PixelType::uint8 && is_crushed(sampled_extent(patch))) {
      const PixelRange::Extent usual = usual_extent(patch);
      if (usual.low < usual.high && is_crushed(usual)) darkest = usual.low, brightest = usual.high;
    }
    // Just short of 255, so that no whole value lands on a half, where each pixel type would round its own
    // way.
    const float gain = brightest - darkest > 1e-30F ? 254.9377F / (brightest - darkest) : 0;
    return {gain, -darkest * gain};
  }

  int side_, smoothing_;
  Buffer<float> values_;
  Grey grey_, smoothed_;
};

}  // namespace

PatchFerns::PatchFerns(const PatchFernsSettings& settings, const FernRule& rule)
    : tests_(draw_tests(settings)),
      smoothing_(settings.smoothing),
      counts_(settings.ferns, settings.bits, 0) {
  require(smoothing_ >= 0 && smoothing_ <= kMaxSmoothing, "smoothing must be 0, 1 or 2, not ", smoothing_);
  set_rule(rule);
}

PatchFerns::PatchFerns(const Archive& archive)
    : tests_(read_tests(archive)),
      smoothing_(archive.scalar<int32_t>("smoothing", 0, kMaxSmoothing)),
      rule_{archive.scalar<uint8_t>("bayes", 0, 1) != 0, archive.scalar<float>("prior", 1e-6F, 1e6F),
            archive.scalar<uint8_t>("balanced", 0, 1) != 0},
      counts_(archive.section("counts")) {
  require_intact(counts_.ferns() == tests_.ferns() && counts_.bits() == tests_.bits(),
                 "its counts do not fit its tests");
}

Archive PatchFerns::archive() const {
  const std::lock_guard guard(*lock_);
  Archive archive;
  archive.put_text("kind", "patch_ferns");
  archive.put_section("tests", tests_.archive());
  archive.put_scalar<int32_t>("smoothing", smoothing_);
  archive.put_scalar<uint8_t>("bayes", rule_.bayes);
  archive.put_scalar<float>("prior", rule_.prior);
  archive.put_scalar<uint8_t>("balanced", rule_.balanced);
  archive.put_section("counts", counts_.archive());
  return archive;
}

int PatchFerns::classes() const {
  const std::lock_guard guard(*lock_);
  return counts_.classes();
}

void PatchFerns::set_rule(const FernRule& rule) {
  rule.check();
  const std::lock_guard guard(*lock_);
  if (rule.prior != rule_.prior || rule.balanced != rule_.balanced) tables_ = {};
  rule_ = rule;
}

void PatchFerns::require_room(int64_t classes) const {
  const auto most = std::min<int64_t>(kMaxClasses, (FernCounts::kMaxCells >> tests_.bits()) / ferns());
  require(classes <= most, ferns(), " ferns of ", tests_.bits(), " bits have room for ", most,
          " classes, not ", classes);
}

void PatchFerns::insert_classes(Span<const int32_t> labels) {
  const std::lock_guard guard(*lock_);
  require_room(counts_.classes() + static_cast<int64_t>(labels.size()));
  if (!labels.empty()) tables_ = {};
  for (const int32_t label : labels) counts_.insert_class(label);
}

Buffer<uint32_t> PatchFerns::codes(Span<const ImageView> patches, const Execution& execution) const {
  const size_t count = ferns();
  Buffer<uint32_t> codes(patches.size() * count);
  const std::vector<int32_t> offsets = tests_.offsets(round_up(tests_.width(), kVectorBytes));
  parallel_for(ceil_div(patches.size(), kBlock), execution, [&](size_t block, int) {
    Squarer square(tests_.width(), smoothing_);
    std::vector<uint16_t> own(count);
    for (size_t i = block * kBlock; i < std::min(patches.size(), (block + 1) * kBlock); ++i) {
      tests_.codes(square(patches[i]).row(0), offsets, own.data());
      std::copy(own.begin(), own.end(), &codes[i * count]);
      checkpoint();
    }
  });
  return codes;
}

void PatchFerns::check_codes(Span<const uint32_t> codes) const {
  uint32_t used = 0;
  for (const uint32_t code : codes) used |= code;
  require(codes.size() % ferns() == 0 && used >> tests_.bits() == 0, "these are not this model's codes");
}

void PatchFerns::learn(Span<const uint32_t> codes, Span<const int32_t> labels) {
  check_codes(codes);
  require(codes.size() == labels.size() * ferns(), "there are ", codes.size() / ferns(), " patches but ",
          labels.size(), " labels");
  if (labels.empty()) return;
  const auto [first, last] = std::minmax_element(labels.begin(), labels.end());
  require(*first >= 0, "a label must not be negative, as ", *first, " is");
  require_room(int64_t{*last} + 1);
  const std::lock_guard guard(*lock_);
  tables_ = {};
  while (counts_.classes() <= *last) counts_.insert_class(counts_.classes());
  counts_.add_all(codes, labels, {1});
}

std::vector<float> PatchFerns::probabilities(Span<const uint32_t> codes, const Execution& execution) const {
  return read(codes, true, &Table::probabilities, execution);
}

std::vector<float> PatchFerns::confidences(Span<const uint32_t> codes, const Execution& execution) const {
  return read(codes, false, &Table::scores, execution);
}

std::vector<float> PatchFerns::read(Span<const uint32_t> codes, bool ruled, Reader reader,
                                    const Execution& execution) const {
  check_codes(codes);
  std::shared_ptr<const Table> table;
  {
    const std::lock_guard guard(*lock_);
    const FernRule rule = {ruled && rule_.bayes, rule_.prior, rule_.balanced};
    std::shared_ptr<const Table>& kept = tables_[rule.bayes];
    // With no monitor, since one could wait for a thread that is waiting for the lock.
    if (!kept) kept = std::make_shared<const Table>(counts_, rule, Execution{execution.threads});
    table = kept;
  }
  const size_t count = codes.size() / ferns(), classes = table->classes();
  std::vector<float> values(count * classes);
  parallel_for(ceil_div(count, kBlock), execution, [&](size_t block, int) {
    for (size_t i = block * kBlock; i < std::min(count, (block + 1) * kBlock); ++i)
      (*table.*reader)(&codes[i * ferns()], values.data() + i * classes);
  });
  return values;
}

}  // namespace fernery
