#include "tasks/segment/sweep.hpp"

#include <cmath>

namespace fernery::segment {

SliceSteps::SliceSteps(int depth, double gap, double trained_gap)
    : depth_(depth), stretch_(gap > 0 && trained_gap > 0 ? std::min(kMaxStretch, trained_gap / gap) : 1) {}

int SliceSteps::slices(int offset) const { return static_cast<int>(std::lround(offset * stretch_)); }

Sweep::Sweep(const Cascade& cascade, const SliceSteps& steps, int first, std::function<Scene(int)> see,
             const IntBox& wanted, const Expectation& expected, const Execution& execution)
    : cascade_(cascade),
      steps_(steps),
      see_(std::move(see)),
      wanted_(wanted),
      expected_(expected),
      execution_(execution),
      next_(cascade.size() + 1, first),
      finished_(cascade.size()) {
  for (int k = cascade.size(); k > 0; --k) next_[k - 1] = steps.at(next_[k], -cascade.slice_reach(k));
  if (cascade.skips_slices()) next_[0] -= next_[0] % 2;
}

int Sweep::window(const Cascade& cascade, const SliceSteps& steps) {
  int ahead = 0, behind = 0;
  for (int k = cascade.size(); k >= 0; --k) {
    const int reach = steps.slices(cascade.slice_reach(k));
    behind = std::max(behind, reach - ahead);
    ahead += reach;
  }
  return std::min(steps.depth(), behind + 1 + ahead + (cascade.skips_slices() ? 2 : 0));
}

const Scene& Sweep::scene(int z) {
  const auto found = scenes_.find(z);
  return found != scenes_.end() ? found->second : scenes_.emplace(z, see_(z)).first->second;
}

void Sweep::forget() {
  const auto drop_before = [](auto& kept, int z) { kept.erase(kept.begin(), kept.lower_bound(z)); };
  int earliest = steps_.depth();
  for (int k = 0; k <= cascade_.size(); ++k) {
    const int needed = next_[k] < steps_.depth() ? steps_.at(next_[k], -cascade_.slice_reach(k)) : next_[k];
    if (k > 0) drop_before(finished_[k - 1], needed);
    earliest = std::min(earliest, needed);
  }
  drop_before(scenes_, earliest);
}

void Sweep::advance(int stage, int last) {
  for (int& z = next_[stage]; z <= last; ++z, forget()) {
    if (stage > 0) advance(stage - 1, steps_.at(z, cascade_.slice_reach(stage)));
    if (stage == 0 && cascade_.skips_slices() && z % 2 == 1 && z + 1 < steps_.depth()) {
      Lattice after = classify(0, z + 1);
      before_.average(after, execution_);
      finish(0, z++, before_);
      finish(0, z, std::move(after));
    } else {
      finish(stage, z, classify(stage, z));
    }
  }
}

Lattice Sweep::classify(int stage, int z) {
  std::vector<const Scene*> around;
  for (int offset = -cascade_.slice_reach(stage); offset <= cascade_.slice_reach(stage); ++offset) {
    const int at = steps_.at(z, offset);
    around.push_back(stage > 0 ? &finished_[stage - 1].at(at).scene : &scene(at));
  }
  const Lattice* earlier = stage > 0 ? &finished_[stage - 1].at(z).lattice : nullptr;
  return cascade_.run(stage, Scene::among(around), earlier, wanted_, expected_, execution_);
}

void Sweep::finish(int stage, int z, Lattice lattice) {
  if (stage == 0 && cascade_.skips_slices() && z % 2 == 0) before_ = lattice;
  Finished done = {std::move(lattice), scene(z)};
  if (stage + 1 < cascade_.size())
    done.scene.set_context(done.lattice, execution_, expected_.across, expected_.down);
  finished_[stage].emplace(z, std::move(done));
}

Lattice Sweep::next() {
  const int z = next_.back(), last = cascade_.size() - 1, reach = cascade_.slice_reach(last + 1);
  forget();
  advance(last, steps_.at(z, reach));
  ++next_.back();
  const auto at = [&](int offset) -> Lattice& { return finished_[last].at(steps_.at(z, offset)).lattice; };
  if (reach == 0) return std::move(at(0));
  Lattice blended = at(0);
  blended.blend(at(-reach), at(reach), cascade_.blend(), execution_);
  return blended;
}

}  // namespace fernery::segment
