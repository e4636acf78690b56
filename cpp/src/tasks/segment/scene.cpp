#include "tasks/segment/scene.hpp"

#include <array>
#include <cmath>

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

// Up to kBoxRun nodes of a row.
struct Run {
  int row, first, end;
};

bool is_settled(const Lattice& earlier, float sure, int node, int row) {
  return std::any_of(earlier.posteriors.begin(), earlier.posteriors.end(),
                     [&](const Plane<float>& plane) { return plane.at(node, row) > sure; });
}

// From the run's first unsettled node to its last.
Run unsettled(Run run, const Lattice* earlier, float sure) {
  if (earlier == nullptr) return run;
  while (run.first < run.end && is_settled(*earlier, sure, run.first, run.row)) ++run.first;
  while (run.first < run.end && is_settled(*earlier, sure, run.end - 1, run.row)) --run.end;
  return run;
}

// Has the forest and the networks both say what the stage before did.
void repeat_settled(const Run& run, const Lattice& earlier, float sure, Lattice& lattice) {
  constexpr float kLeast = 1e-4F;
  for (int i = run.first; i < run.end; ++i) {
    if (!is_settled(earlier, sure, i, run.row)) continue;
    const float base = earlier.posteriors[0].at(i, run.row) + kLeast;
    for (int c = 0; c < lattice.classes(); ++c) {
      const float posterior = lattice.posteriors[c].at(i, run.row) = earlier.posteriors[c].at(i, run.row);
      if (c > 0) lattice.logits[c].at(i, run.row) = std::log((posterior + kLeast) / base);
    }
  }
}

}  // namespace

Scene::Scene(const ImageView& image, const IntBox& region, Span<const Scaling> scalings, int levels,
             const Execution& execution)
    : placement_{region, image.width, image.height},
      channels_(static_cast<int>(scalings.size())),
      own_{std::make_shared<const FilterPyramid>(crop(image, region), scalings, levels, execution), {}, {}} {}

Scene Scene::among(Span<const Scene* const> scenes) {
  require(scenes.size() % 2 == 1 && std::find(scenes.begin(), scenes.end(), nullptr) == scenes.end(),
          "a scene needs as many neighbours on each side");
  const auto form = [](const Scene& of) {
    return std::array{of.bounds().x1, of.bounds().y1,      of.levels(),      of.channels_,
                      of.word_count_, of.context_classes_, of.context_level_};
  };
  Scene middle = *scenes[scenes.size() / 2];
  middle.around_.clear();
  for (const Scene* scene : scenes) {
    require(form(*scene) == form(middle), "neighbouring scenes differ in their planes");
    middle.around_.push_back(scene->own_);
  }
  return middle;
}

void Scene::add_words(const TextureWords& words, const Execution& execution) {
  own_.words = std::make_shared<const std::vector<CellPlanes>>(words.pool(*own_.filters, execution));
  word_count_ = words.size();
  around_.clear();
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
    require(test.level < levels() && can_run(test, channels_, word_count_, context_classes_, context_level_),
            "a test reads outside the scene");
  require(slice_reach(tests) <= static_cast<int>(around_.size() / 2),
          "a test reads a slice that the scene lacks");
}

void Scene::check(FoldMap held_out) const {
  const size_t blocks =
      size_t{1} * ceil_div(bounds().width(), FoldMap::kBlock) * ceil_div(bounds().height(), FoldMap::kBlock);
  require(held_out.folds.empty() || held_out.folds.size() == blocks, "each block needs a fold");
  for (const int8_t fold : held_out.folds) require(fold >= kNoFold && fold < kFolds, "there is no such fold");
}

void Scene::check(const Lattice& lattice) const {
  require(lattice.step_log2 < levels(), "the lattice is of another scene");
  const CellPlanes& alike = own_.filters->levels()[lattice.step_log2];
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

const CellPlanes& Scene::planes_of(const BoxTest& test, int dz) const {
  const Slice& slice = dz == 0 ? own_ : around_[static_cast<ptrdiff_t>(around_.size() / 2) + dz];
  if (test.pyramid == kImage) return slice.filters->levels()[test.level];
  return (*(test.pyramid == kWords ? slice.words : slice.context))[test.level];
}

Guide Scene::guide(float sharpness) const {
  const int planes = std::min(FilterPyramid::value_planes(channels_), kMaxGuidePlanes);
  return {own_.filters->levels(), sharpness > 0 ? planes : 0, sharpness};
}

void Scene::set_context(const Lattice& lattice, const Execution& execution, int across, int down) {
  check(lattice);
  const CellPlanes& alike = own_.filters->levels()[lattice.step_log2];
  context_classes_ = lattice.classes();
  context_level_ = lattice.step_log2;
  around_.clear();
  const auto context = std::make_shared<std::vector<CellPlanes>>(context_level_);
  own_.context = context;
  CellPlanes& cells = context->emplace_back(alike.width(), alike.height(), context_classes_ + kPlacePlanes);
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
  while (context->size() < own_.filters->levels().size())
    context->push_back(context->back().halved(0, execution));
}

Lattice Scene::classify(const Stage& stage, int step_log2, const IntBox& wanted, FoldMap held_out,
                        const Lattice* earlier, const Execution& execution) const {
  if (stage.sure() == 1) earlier = nullptr;
  if (earlier != nullptr) {
    check(*earlier);
    require(earlier->step_log2 == step_log2 && earlier->classes() == stage.classes(),
            "the lattices differ in size");
  }
  check(stage.tests());
  check(held_out);
  Lattice lattice(bounds().width(), bounds().height(), step_log2, stage.classes());
  lattice.logits.assign(stage.classes(), Plane<float>(lattice.width(), lattice.height(), 0));
  const int step = 1 << step_log2, left = wanted.x0 / step, right = ceil_div(wanted.x1, step);
  const int top = wanted.y0 / step, rows = ceil_div(wanted.y1, step) - top;
  const int same_fold = held_out.folds.empty() ? kBoxRun : FoldMap::kBlock / step;
  BoxRuns tests;
  for (const BoxTest& test : stage.tests())
    tests.add(test, planes_of(test, test.first_dz), planes_of(test, test.second_dz));
  std::vector<Buffer<uint8_t>> scratch(execution.team(rows));
  const auto classify_run = [&](const Run& run, const uint8_t* bytes) {
    std::array<float*, kMaxSegmentClasses> posteriors, logits;
    for (int c = 0; c < stage.classes(); ++c) {
      posteriors[c] = lattice.posteriors[c].row(run.row) + run.first;
      logits[c] = lattice.logits[c].row(run.row) + run.first;
    }
    for (int i = run.first; i < run.end;) {
      const int end = std::min(round_up(i + 1, same_fold), run.end);
      const int fold = fold_at(held_out, i * step, run.row * step);
      stage.classify_run(bytes, i - run.first, end - i, fold, posteriors.data());
      stage.networks().add_logits(bytes, i - run.first, end - i, fold, logits.data());
      i = end;
    }
  };
  parallel_for(rows, execution, [&](size_t item, int thread) {
    scratch[thread].resize((stage.tests().size() + 1) * kBoxRun, 0);
    uint8_t* bytes = scratch[thread].data();
    for (int first = left; first < right; first += kBoxRun) {
      const Run whole = {top + static_cast<int>(item), first, std::min(first + kBoxRun, right)};
      if (const Run run = unsettled(whole, earlier, stage.sure()); run.first < run.end) {
        tests.respond(lattice.pixel(run.first), lattice.pixel(run.row), step_log2, run.end - run.first,
                      bytes);
        classify_run(run, bytes);
      }
      if (earlier != nullptr) repeat_settled(whole, *earlier, stage.sure(), lattice);
    }
  });
  return lattice;
}

Lattice Scene::resampled(const Lattice& lattice, int step_log2, const Execution& execution) const {
  check(lattice);
  Lattice other(bounds().width(), bounds().height(), step_log2, lattice.classes());
  other.resample(lattice, execution);
  return other;
}

void Scene::respond(Span<const BoxTest> tests, Span<const Pixel> pixels, int16_t* responses) const {
  check(tests);
  check(pixels);
  std::vector<BoxPlaces> places;
  for (const CellPlanes& planes : own_.filters->levels()) places.emplace_back(planes, places.size(), pixels);
  for (const BoxTest& test : tests) {
    test.respond(planes_of(test, test.first_dz), planes_of(test, test.second_dz), places[test.level],
                 responses);
    responses += pixels.size();
  }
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
