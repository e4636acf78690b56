#include "tasks/detect/verifier.hpp"

#include <numeric>

#include "fernery/core/resample.hpp"

namespace fernery::detection {
namespace {

constexpr float kPatchGrowth = 1.4F;
constexpr float kPromising = -4, kSurest = 30;  // log odds

// NaN, which only damaged weights give, becomes the lower limit.
float within(float value, float limit) { return value > -limit ? std::min(value, limit) : -limit; }

}  // namespace

void cut_patch(const Source& source, int colours, const TurnedBox& place, int side, uint8_t* bytes) {
  const Box& box = place.box;
  const Box region = Box::around(box.centre_x(), box.centre_y(), kPatchGrowth * std::max(box.width(), 1.F),
                                 kPatchGrowth * std::max(box.height(), 1.F));
  const int channels = source.image.channels;
  Buffer<uint8_t> pixels(size_t{1} * side * side * channels);
  resample_turned(source.image, source.scaling, Turn::about(box, place.angle), region, side, side,
                  pixels.data());
  const auto size = [](float extent) {
    return std::lrint(std::clamp(16 * std::log2(extent + 1), 0.F, 255.F));
  };
  const uint8_t width = size(box.width()), height = size(box.height());
  for (const uint8_t *pixel = pixels.data(), *end = pixel + pixels.size(); pixel < end; pixel += channels) {
    if (channels == colours) {
      for (int c = 0; c < colours; ++c) *bytes++ = pixel[c];
    } else {
      *bytes++ = std::lrint(kLuma[0] * pixel[0] + kLuma[1] * pixel[1] + kLuma[2] * pixel[2]);
    }
    *bytes++ = width;
    *bytes++ = height;
  }
}

TurnedBox changed(const TurnedBox& place, const float* changes, bool turns) {
  const auto change = [&](int k) { return within(changes[k], 0.5F); };
  const Box& box = place.box;
  TurnedBox result =
      Turn::about(box, place.angle)
          .place(Box::around(box.centre_x() + change(0) * box.width(),
                             box.centre_y() + change(1) * box.height(), box.width() * std::exp(change(2)),
                             box.height() * std::exp(change(3))));
  if (turns) result.angle += change(4) * static_cast<float>(kDegreesInRadian);
  return result;
}

Verifier::Verifier(const Archive& archive, int colours, int classes)
    : nets_{ConvNet(archive.section("0")), ConvNet(archive.section("1"))}, classes_(classes) {
  for (const ConvNet& net : nets_) {
    require_intact(net.channels() == colours + kSizeChannels && net.outputs() > kBoxChanges + classes,
                   "its verifier is for other images or classes");
  }
}

void Verifier::judge(const Source& source, std::vector<Verdict>& verdicts, const Execution& execution) const {
  const size_t kinds = classes_ + 1;
  std::vector<float> logits(verdicts.size() * kinds);
  std::vector<size_t> open(verdicts.size());
  std::iota(open.begin(), open.end(), 0);
  for (size_t look = 0; look < nets_.size(); ++look) {
    const ConvNet& net = nets_[look];
    const size_t batches = ceil_div<size_t>(open.size(), ConvNet::kBatch);
    std::vector<ConvNet::Pass> passes(execution.team(batches));
    parallel_for(batches, execution, [&](size_t batch, int thread) {
      const size_t* items = &open[batch * ConvNet::kBatch];
      const size_t count = std::min<size_t>(ConvNet::kBatch, open.size() - batch * ConvNet::kBatch);
      Buffer<uint8_t> patches(count * net.patch_size());
      for (size_t i = 0; i < count; ++i) {
        cut_patch(source, net.channels() - kSizeChannels, verdicts[items[i]].place, net.side(),
                  &patches[i * net.patch_size()]);
      }
      const float* outputs = net.forward(patches.data(), static_cast<int>(count), passes[thread]);
      for (size_t i = 0; i < count; ++i, outputs += net.outputs()) {
        Verdict& verdict = verdicts[items[i]];
        float* means = &logits[items[i] * kinds];
        for (size_t k = 0; k < kinds; ++k) means[k] += (outputs[kBoxChanges + k] - means[k]) / (look + 1.F);
        decide(means, verdict);
        verdict.place = changed(verdict.place, outputs, verdict.turns);
      }
    });
    open.erase(
        std::remove_if(open.begin(), open.end(), [&](size_t i) { return verdicts[i].log_odds < kPromising; }),
        open.end());
  }
}

void Verifier::decide(const float* logits, Verdict& verdict) const {
  const float* best = std::max_element(logits + 1, logits + 1 + classes_);
  float against = 0;
  for (const float* other = logits; other <= logits + classes_; ++other) {
    if (other != best) against += std::exp(within(*other - *best, kSurest));
  }
  verdict.label = static_cast<int>(best - logits) - 1;
  verdict.log_odds = -std::log(against);
}

}  // namespace fernery::detection
