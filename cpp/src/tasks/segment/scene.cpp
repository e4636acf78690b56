#include "tasks/segment/scene.hpp"

#include <array>

namespace fernery::segment {
namespace {

constexpr int kLevels = FilterPyramid::kMaxLevels;
constexpr int kMaxGuidePlanes = 8;
constexpr float kCertain = CellPlanes::kLimit - 1;

ImageView crop(const ImageView& image, const IntBox& region) {
  require(region.x0 >= 0 && region.y0 >= 0 && region.width() > 0 && region.height() > 0 &&
              region.x1 <= image.width && region.y1 <= image.height,
          "the region is not inside the image");
  return image.crop(region.x0, region.y0, region.width(), region.height());
}

// A node lies half a pixel past the centre of its cell, so the cell takes a little of the nodes before it.
void store_centred(const Plane<float>& nodes, int step_log2, CellPlanes& cells, int plane) {
  const float before = step_log2 == 0 ? 0 : 0.5F / static_cast<float>(1 << step_log2), own = 1 - before;
  std::vector<float> line(nodes.width() + 1);
  for (int y = 0; y < nodes.height(); ++y) {
    const float *above = nodes.row(std::max(0, y - 1)), *here = nodes.row(y);
    for (int x = 0; x < nodes.width(); ++x) line[x + 1] = (before * above[x] + own * here[x]) * kCertain;
    line[0] = line[1];
    int16_t* row = cells.row(plane, y);
    for (int x = 0; x < nodes.width(); ++x)
      row[x] = static_cast<int16_t>(before * line[x] + own * line[x + 1]);
  }
}

}  // namespace

Scene::Scene(const ImageView& image, const IntBox& region, Span<const Scaling> scalings,
             const Execution& execution)
    : placement_{region, image.width, image.height},
      channels_(static_cast<int>(scalings.size())),
      filters_(std::make_shared<const FilterPyramid>(crop(image, region), scalings, kLevels, execution)) {}

void Scene::add_words(const TextureWords& words, const Execution& execution) {
  words_ = std::make_shared<const std::vector<CellPlanes>>(words.pool(*filters_, execution));
  word_count_ = words.size();
}

bool Scene::can_run(const BoxTest& test, int channels, int words, int context_classes, int step_log2) {
  if (test.level < 0 || test.level >= kLevels) return false;
  if (test.pyramid == kImage) return test.fits(FilterPyramid::planes(channels, test.level));
  if (test.pyramid == kWords) return test.level > TextureWords::kLevel && test.fits(words);
  return test.pyramid == kContext && context_classes > 0 && test.level >= step_log2 &&
         test.fits(context_classes + kPlacePlanes);
}

void Scene::check(Span<const BoxTest> tests) const {
  for (const BoxTest& test : tests)
    require(can_run(test, channels_, word_count_, context_classes_, context_level_),
            "a test reads outside the scene");
}

void Scene::check(FoldMap held_out) const {
  const size_t blocks =
      size_t{1} * ceil_div(bounds().width(), FoldMap::kBlock) * ceil_div(bounds().height(), FoldMap::kBlock);
  require(held_out.folds.empty() || held_out.folds.size() == blocks, "each block needs a fold");
  for (const int8_t fold : held_out.folds) require(fold >= kNoFold && fold < kFolds, "there is no such fold");
}

void Scene::check(const Lattice& lattice) const {
  const CellPlanes& alike = filters_->levels()[lattice.step_log2];
  require(lattice.width() == alike.width() && lattice.height() == alike.height(),
          "the lattice is of another scene");
}

void Scene::check(Span<const Pixel> pixels) const {
  for (const Pixel pixel : pixels) {
    require(pixel.x >= 0 && pixel.y >= 0 && pixel.x < bounds().width() && pixel.y < bounds().height(),
            "a pixel is outside the scene");
  }
}

int Scene::fold_at(FoldMap held_out, int x, int y) const {
  if (held_out.folds.empty()) return kNoFold;
  const size_t across = ceil_div(bounds().width(), FoldMap::kBlock);
  return held_out.folds[y / FoldMap::kBlock * across + x / FoldMap::kBlock];
}

const CellPlanes& Scene::planes_of(const BoxTest& test) const {
  if (test.pyramid == kWords) return (*words_)[test.level];
  return (test.pyramid == kImage ? filters_->levels() : context_)[test.level];
}

Guide Scene::guide(float sharpness) const {
  const int planes = std::min(FilterPyramid::value_planes(channels_), kMaxGuidePlanes);
  return {filters_->levels(), sharpness > 0 ? planes : 0, sharpness};
}

void Scene::set_context(const Lattice& lattice, const Execution& execution, int across, int down) {
  const CellPlanes& alike = filters_->levels()[lattice.step_log2];
  check(lattice);
  context_classes_ = lattice.classes();
  context_level_ = lattice.step_log2;
  context_.clear();
  context_.resize(context_level_);
  CellPlanes& cells = context_.emplace_back(alike.width(), alike.height(), context_classes_ + kPlacePlanes);
  const auto place = [&](int node, int origin, int extent, int64_t pictures) {
    const int64_t pixel = std::min(origin + lattice.pixel(node), extent - 1);
    return static_cast<int16_t>(pixel * pictures % extent * CellPlanes::kLimit / extent);
  };
  const auto& [region, image_width, image_height] = placement_;
  int16_t* const first_row = cells.row(context_classes_, 0);
  for (int x = 0; x < cells.width(); ++x) first_row[x] = place(x, region.x0, image_width, across);
  for (int y = 0; y < cells.height(); ++y) {
    if (y > 0) std::copy_n(first_row, cells.width(), cells.row(context_classes_, y));
    std::fill_n(cells.row(context_classes_ + 1, y), cells.width(), place(y, region.y0, image_height, down));
  }
  parallel_for(cells.count(), execution, [&](size_t item, int) {
    const int plane = static_cast<int>(item);
    if (plane < context_classes_) store_centred(lattice.posteriors[plane], context_level_, cells, plane);
    cells.fill_border(plane);
  });
  while (context_.size() < kLevels) context_.push_back(context_.back().halved(0, execution));
}

Lattice Scene::classify(const Stage& stage, int step_log2, const IntBox& wanted, FoldMap held_out,
                        const Execution& execution) const {
  check(stage.tests());
  check(held_out);
  Lattice lattice(bounds().width(), bounds().height(), step_log2, stage.classes());
  lattice.logits.assign(stage.classes(), Plane<float>(lattice.width(), lattice.height(), 0));
  const int step = 1 << step_log2, left = wanted.x0 / step, right = ceil_div(wanted.x1, step);
  const int top = wanted.y0 / step, rows = ceil_div(wanted.y1, step) - top;
  const int same_fold = held_out.folds.empty() ? kBoxRun : FoldMap::kBlock / step;
  const Span<const BoxTest> tests = stage.tests();
  std::vector<Buffer<uint8_t>> scratch(execution.team(rows),
                                       Buffer<uint8_t>((tests.size() + 1) * kBoxRun, 0));
  parallel_for(rows, execution, [&](size_t row, int thread) {
    const int j = top + static_cast<int>(row);
    uint8_t* bytes = scratch[thread].data();
    std::array<float*, kMaxSegmentClasses> posteriors, logits;
    for (int run = left / kBoxRun * kBoxRun; run < right; run += kBoxRun) {
      for (size_t t = 0; t < tests.size(); ++t) {
        tests[t].respond_run(planes_of(tests[t]), lattice.pixel(run), lattice.pixel(j), step_log2,
                             bytes + t * kBoxRun);
      }
      for (int c = 0; c < stage.classes(); ++c) {
        posteriors[c] = lattice.posteriors[c].row(j) + run;
        logits[c] = lattice.logits[c].row(j) + run;
      }
      for (int i = std::max(run, left); i < std::min(run + kBoxRun, right);) {
        const int end = std::min(round_up(i + 1, same_fold), right);
        const int fold = fold_at(held_out, i * step, j * step);
        stage.classify_run(bytes, i - run, end - i, fold, posteriors.data());
        stage.networks().add_logits(bytes, i - run, end - i, fold, logits.data());
        i = end;
      }
    }
  });
  return lattice;
}

void Scene::respond(Span<const BoxTest> tests, Span<const Pixel> pixels, int16_t* responses) const {
  check(tests);
  check(pixels);
  std::vector<BoxPlaces> places;
  for (const CellPlanes& planes : filters_->levels()) places.emplace_back(planes, places.size(), pixels);
  for (size_t t = 0; t < tests.size(); ++t)
    tests[t].respond(planes_of(tests[t]), places[tests[t].level], responses + t * pixels.size());
}

std::vector<float> Scene::interpolate(const Lattice& lattice, Span<const Pixel> pixels,
                                      float sharpness) const {
  check(lattice);
  check(pixels);
  std::vector<float> posteriors(pixels.size() * lattice.classes());
  const Guide edges = guide(sharpness);
  for (size_t i = 0; i < pixels.size(); ++i)
    lattice.interpolate(pixels[i].x, pixels[i].y, edges, &posteriors[i * lattice.classes()]);
  return posteriors;
}

}  // namespace fernery::segment
