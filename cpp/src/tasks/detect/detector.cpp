#include "fernery/tasks/detector.hpp"

#include "tasks/detect/model.hpp"
#include "tasks/detect/suppression.hpp"

namespace fernery {
namespace detection {
namespace {

// Log odds below this are dropped before suppression, whatever the threshold.
constexpr float kHopeless = -12;

// From boxes in cells, counted from the window at (x, y), to boxes in pixels.
void place_parts(std::vector<Box>& parts, const Lattice& lattice, int x, int y) {
  const auto across = [&](float at) {
    return static_cast<float>(lattice.x0 + (x + at) * lattice.cell_width);
  };
  const auto down = [&](float at) { return static_cast<float>(lattice.y0 + (y + at) * lattice.cell_height); };
  for (Box& part : parts) part = {across(part.x0), down(part.y0), across(part.x1), down(part.y1)};
}

// The second stage's log odds for an object, and its parts.
float second_opinion(const Model& second, const Source& source, size_t shape, Box box,
                     std::vector<Box>& parts) {
  const ScanWindow& window = second.windows[shape];
  Random unused(0);
  float score = 0;
  second.pyramid.sample(source, window, {&box, 1}, unused, [&](size_t, const CellMap& grid) {
    score = second.shapes[shape].scorer->finish(grid, {0, 0, 0}, parts);
  });
  place_parts(parts, window.lattice(box), 0, 0);
  return second.shapes[shape].log_odds(score);
}

// The peaks of one tile, with log odds for scores. They keep their windows' numbers and boxes for a second
// stage.
std::vector<Candidate> find_candidates(const Model& model, const Source& source, const Tile& tile,
                                       float least) {
  std::vector<Candidate> candidates;
  std::vector<Hit> hits;
  model.pyramid.scan(source, tile, model.windows,
                     [&](size_t s, const CellMap& grid, const Lattice& lattice, const IntBox& corners) {
                       const Shape& shape = model.shapes[s];
                       hits.clear();
                       shape.scorer->scan(grid, corners, hits);
                       keep_peaks(hits);
                       for (const Hit& hit : hits) {
                         std::vector<Box> parts;
                         const float log_odds = shape.log_odds(shape.scorer->finish(grid, hit, parts));
                         if (!(log_odds >= least)) continue;
                         const Box framed = model.windows[s].object(lattice, hit.x, hit.y);
                         const Box box =
                             intersection(shape.refiner.refine(framed, grid, hit), source.image.bounds());
                         place_parts(parts, lattice, hit.x, hit.y);
                         if (!box.empty())
                           candidates.push_back({{box, log_odds, shape.label, std::move(parts)}, s, framed});
                       }
                     });
  // Dropping near copies now bounds the memory of a large image's candidates.
  suppress(candidates, std::max(model.overlap, 0.95F));
  return candidates;
}

}  // namespace
}  // namespace detection

Detector::Detector(const Archive& archive) : archive_(archive) {
  archive.require_kind("detector");
  model_ = std::make_shared<const detection::Model>(archive);
  for (const detection::Model* stage = model_.get(); stage != nullptr; stage = stage->second_stage.get()) {
    for (const detection::Shape& shape : stage->shapes) {
      require_intact(shape.scorer != nullptr && shape.scorer->parts() == stage->shapes[0].scorer->parts(),
                     "a scorer is missing, or has other parts than the rest");
    }
  }
}

const std::vector<std::string>& Detector::classes() const { return model_->classes; }

float Detector::threshold() const { return model_->threshold; }

std::optional<int> Detector::parts() const {
  const detection::Model& last = model_->second_stage ? *model_->second_stage : *model_;
  return last.pyramid.hog() ? std::optional(last.shapes[0].scorer->parts()) : std::nullopt;
}

std::vector<std::pair<int, std::array<float, 2>>> Detector::smallest_objects() const {
  std::vector<std::pair<int, std::array<float, 2>>> objects;
  for (const detection::ScanWindow& window : model_->windows) {
    const auto cell = static_cast<float>(model_->pyramid.cell_size(window.first_level));
    objects.push_back(
        {model_->shapes[objects.size()].label, {window.object_width * cell, window.object_height * cell}});
  }
  return objects;
}

std::vector<Detection> Detector::detect(const ImageView& image, float threshold,
                                        const Execution& execution) const {
  using namespace detection;
  require(threshold >= 0 && threshold <= 1, "the threshold must be from 0 to 1, not ", threshold);
  const Model& model = *model_;
  const Source source = model.pyramid.open(image);
  // A box that is below the threshold can only suppress others that are, so it need not be made.
  const float least = model.second_stage
                          ? kHopeless
                          : std::max(kHopeless, std::log(threshold / (1.0001F - threshold)) - 0.01F);

  const std::vector<Tile> tiles = model.pyramid.tiles(image, model.windows);
  std::vector<std::vector<Candidate>> by_tile(tiles.size());
  parallel_for(tiles.size(), execution,
               [&](size_t t, int) { by_tile[t] = find_candidates(model, source, tiles[t], least); });
  std::vector<Candidate> candidates;
  for (std::vector<Candidate>& some : by_tile)
    std::move(some.begin(), some.end(), std::back_inserter(candidates));
  suppress(candidates, model.overlap);

  if (model.second_stage) {
    const Source again = model.second_stage->pyramid.open(image);
    parallel_for(candidates.size(), execution, [&](size_t i, int) {
      Candidate& candidate = candidates[i];
      candidate.parts.clear();
      candidate.score +=
          second_opinion(*model.second_stage, again, candidate.shape, candidate.framed, candidate.parts);
    });
    sort_by_score(candidates);
  }

  std::vector<Detection> detections;
  for (Candidate& candidate : candidates) {
    candidate.score = 1 / (1 + std::exp(-candidate.score));
    if (candidate.score >= threshold) detections.push_back(std::move(candidate));
  }
  return detections;
}

}  // namespace fernery
