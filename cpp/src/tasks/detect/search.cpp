#include "tasks/detect/search.hpp"

namespace fernery::detection {
namespace {

// A scan's log odds below this are dropped before suppression, whatever the threshold.
constexpr float kHopeless = -12;
// A box that has yet to be corrected may not suppress one that shares less than this with it.
constexpr float kLooseOverlap = 0.8F;

// From boxes in cells, counted from the window at (x, y), to boxes in pixels.
void place_parts(std::vector<Box>& parts, const Turn& turn, const Lattice& lattice, int x, int y) {
  const auto across = [&](float at) {
    return static_cast<float>(lattice.x0 + (x + at) * lattice.cell_width);
  };
  const auto down = [&](float at) { return static_cast<float>(lattice.y0 + (y + at) * lattice.cell_height); };
  for (Box& part : parts)
    part = turn.place({across(part.x0), down(part.y0), across(part.x1), down(part.y1)}).box;
}

// An upright box is cut to the image, and a turned one needs its centre there. False if nothing is left.
bool fit_in(const Box& image, const Shape& shape, TurnedBox& place) {
  if (shape.turns) return holds_centre(image, place.box);
  place.box = intersection(place.box, image);
  return !place.box.empty();
}

// The peaks of one tile.
std::vector<Candidate> scan_tile(const Model& model, const Tile& tile, float least) {
  std::vector<Candidate> candidates;
  model.scan(tile, [&](size_t s, const CellMap& grid, const Lattice& lattice, const IntBox& corners) {
    const Shape& shape = model.shapes[s];
    for (const Hit& hit : peaks(*shape.scorer, grid, corners)) {
      Candidate found;
      found.shape = s;
      found.label = shape.label;
      found.opinions.scan = shape.log_odds(shape.scorer->finish(grid, hit, found.parts));
      found.score = model.verifier ? found.opinions.scan : model.log_odds(found.label, found.opinions);
      if (!(found.opinions.scan >= kHopeless && found.score >= least)) continue;
      found.framed = tile.source.turn.place(model.windows[s].object(lattice, hit.x, hit.y));
      found.place = shape.refiner.refine(found.framed, grid, hit).place;
      place_parts(found.parts, tile.source.turn, lattice, hit.x, hit.y);
      if (fit_in(tile.source.image.bounds(), shape, found.place)) candidates.push_back(std::move(found));
    }
  });
  // Dropping near copies now bounds the memory of a large image's candidates.
  suppress(candidates, std::max(model.overlap, 0.95F));
  return candidates;
}

// Visits the cells of one window of a model, laid on a box.
void look_at(const Model& model, const Source& source, size_t shape, const TurnedBox& framed,
             const std::function<void(const CellMap&)>& visit) {
  Random unused(0);
  model.pyramid.sample(source.about(framed), model.windows[shape], {&framed.box, 1}, unused,
                       [&](size_t, const CellMap& grid) { visit(grid); });
}

// The scan's angles are far apart, so the window is laid on the first estimate, and refined again.
void align(const Model& model, const Source& source, Candidate& found) {
  const Shape& shape = model.shapes[found.shape];
  if (!shape.turns) return;
  const Box& box = found.place.box;
  found.framed = {
      Box::around(box.centre_x(), box.centre_y(), found.framed.box.width(), found.framed.box.height()),
      found.place.angle};
  look_at(model, source, found.shape, found.framed, [&](const CellMap& grid) {
    Refiner::Fit fit = shape.refiner.refine(found.framed, grid, {0, 0, 0});
    if (fit_in(source.image.bounds(), shape, fit.place)) found.place = fit.place;
    found.quarters = fit.quarters;
  });
}

void verify(const Model& model, const Source& source, std::vector<Candidate>& candidates,
            const Execution& execution) {
  std::vector<Verifier::Verdict> verdicts;
  verdicts.reserve(candidates.size());
  for (const Candidate& found : candidates)
    verdicts.push_back({found.place, model.shapes[found.shape].turns});
  model.verifier->judge(source, verdicts, execution);
  for (size_t i = 0; i < candidates.size(); ++i) {
    Candidate& found = candidates[i];
    found.label = verdicts[i].label;
    found.opinions.verifier = verdicts[i].log_odds;
    found.score = model.log_odds(found.label, found.opinions);
    if (fit_in(source.image.bounds(), model.shapes[found.shape], verdicts[i].place))
      found.place = verdicts[i].place;
  }
}

// The structure model's log odds for an object, and its parts.
void rescore(const Model& model, const Source& source, Candidate& found) {
  const Model& second = *model.second_stage;
  const Shape& shape = second.shapes[found.shape];
  found.parts.clear();
  look_at(second, source, found.shape, found.framed, [&](const CellMap& grid) {
    found.opinions.structure = shape.log_odds(shape.scorer->finish(grid, {0, 0, 0}, found.parts));
  });
  place_parts(found.parts, source.about(found.framed).turn,
              second.windows[found.shape].lattice(found.framed.box), 0, 0);
  found.score = model.log_odds(found.label, found.opinions);
}

}  // namespace

std::vector<Candidate> search(const Model& model, const ImageView& image, float least,
                              const Execution& execution) {
  const Source source = model.pyramid.open(image);
  // A box whose score is final, and too low, can only suppress others that are, so it need not be made.
  if (model.verifier || model.second_stage) least = -INFINITY;

  const std::vector<Tile> tiles = model.tiles(source);
  std::vector<std::vector<Candidate>> by_tile(tiles.size());
  parallel_for(tiles.size(), execution,
               [&](size_t t, int) { by_tile[t] = scan_tile(model, tiles[t], least); });
  std::vector<Candidate> candidates;
  for (std::vector<Candidate>& some : by_tile)
    std::move(some.begin(), some.end(), std::back_inserter(candidates));

  suppress(candidates, model.verifier ? std::max(model.overlap, kLooseOverlap) : model.overlap);
  if (model.angles > 0)
    parallel_for(candidates.size(), execution, [&](size_t i, int) { align(model, source, candidates[i]); });
  if (model.verifier) verify(model, source, candidates, execution);
  if (model.verifier || model.angles > 0) suppress(candidates, model.overlap);

  if (model.second_stage) {
    const Source again = model.second_stage->pyramid.open(image);
    parallel_for(candidates.size(), execution, [&](size_t i, int) { rescore(model, again, candidates[i]); });
    sort_by_score(candidates);
  }
  return candidates;
}

}  // namespace fernery::detection
