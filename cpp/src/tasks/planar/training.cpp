// A first, short series of views shows which keypoints are repeatable and which pixel pairs tell them apart.
// The full series then fills the ferns.
#include "fernery/learn/ferns.hpp"
#include "tasks/planar/keypoint_finder.hpp"
#include "tasks/planar/landmarks.hpp"
#include "tasks/planar/recognition.hpp"
#include "tasks/planar/regions.hpp"

namespace fernery::planar {
namespace {

constexpr int kSurveyViews = 100;
constexpr int kSampledClasses = 250;  // enough to choose tests on
constexpr int kPatchArea = kKeypointPatchSide * kKeypointPatchSide;

// Calls visit(number, view, to_reference) for a run of views, in parallel.
template <class Visit>
void for_each_view(const Grey& picture, const PlanarSettings& settings, size_t first, size_t count,
                   const Execution& execution, const char* stage, const Visit& visit) {
  std::vector<Grey> halvings(3, picture);
  for (size_t i = 1; i < halvings.size(); ++i) halve(halvings[i - 1], halvings[i]);
  std::vector<ViewRenderer> renderers(execution.team(count), ViewRenderer(halvings, settings.max_tilt));
  std::vector<ScaleSpace> views(renderers.size());
  const auto draw = [&](size_t number, int thread) {
    renderers[thread].render(settings.seed, first + number);
    views[thread].assign(renderers[thread].image());
    visit(number, views[thread], renderers[thread].to_reference());
  };
  parallel_for(count, execution, draw, stage);
}

// What one of the first views showed.
struct Survey {
  std::vector<uint16_t> labels;
  std::vector<int32_t> patch_labels;  // for a sample of the candidates
  std::vector<uint8_t> patches;
};

class PairSource : public SourceOf<PixelPairs::Pair> {
 public:
  explicit PairSource(const Plane<uint8_t>& patches) : patches_(patches) {}

  size_t examples() const override { return patches_.width(); }
  PixelPairs::Pair draw_test(Random& random) const override {
    return PixelPairs::draw(kKeypointPatchSide, kKeypointPatchSide, 0.25F, random);
  }
  void respond_to(const PixelPairs::Pair& pair, Span<const uint32_t> examples,
                  float* responses) const override {
    const uint8_t* first = patches_.row(pair.y0 * kKeypointPatchSide + pair.x0);
    const uint8_t* second = patches_.row(pair.y1 * kKeypointPatchSide + pair.x1);
    for (const uint32_t example : examples) *responses++ = first[example] - second[example];
  }

 private:
  const Plane<uint8_t>& patches_;
};

PixelPairs choose_tests(const std::vector<Survey>& surveys, int classes, int bits,
                        const PlanarSettings& settings, const Execution& execution) {
  std::vector<int32_t> labels;
  for (const Survey& survey : surveys)
    labels.insert(labels.end(), survey.patch_labels.begin(), survey.patch_labels.end());
  Plane<uint8_t> patches(static_cast<int>(labels.size()), kPatchArea);
  int example = 0;
  for (const Survey& survey : surveys) {
    for (size_t i = 0; i < survey.patches.size(); i += kPatchArea, ++example) {
      for (int pixel = 0; pixel < kPatchArea; ++pixel) patches.at(example, pixel) = survey.patches[i + pixel];
    }
  }
  FernSettings choice = {settings.ferns, bits};
  choice.conditional = true;
  choice.thresholds = Thresholds::zero;
  choice.seed = settings.seed;
  const FernTests tests = FernTests::choose(PairSource(patches), {labels, classes}, choice, execution);
  std::vector<PixelPairs::Pair> pairs;
  pairs.reserve(tests.thresholds().size());
  for (int i = 0; i < settings.ferns * bits; ++i) pairs.push_back(test_as<PixelPairs::Pair>(tests.test(i)));
  return {std::move(pairs), bits, kKeypointPatchSide, kKeypointPatchSide};
}

std::optional<std::pair<std::vector<Landmark>, PixelPairs>> choose_landmarks_and_tests(
    const Grey& picture, const Grey& mask, const ScaleSpace& reference, const PlanarSettings& settings,
    const Execution& execution) {
  const std::vector<Landmark> candidates = candidate_landmarks(reference, mask, settings.keypoints);
  if (candidates.size() < kLeastLandmarks) return std::nullopt;
  const LandmarkIndex index(reference, candidates);
  const int every = ceil_div(static_cast<int>(candidates.size()), kSampledClasses);
  std::vector<Survey> surveys(kSurveyViews);
  const auto look = [&](size_t number, const ScaleSpace& view, const Homography& to_reference) {
    Survey& survey = surveys[number];
    Plane<uint8_t> patches;
    for (int level = 0; level < view.levels(); ++level) {
      size_t next = survey.labels.size();
      std::vector<Keypoint> sampled;
      for (const Keypoint& point : index.sightings(view, level, to_reference, survey.labels)) {
        const int label = survey.labels[next++];
        if (label % every != 0) continue;
        sampled.push_back(point);
        survey.patch_labels.push_back(label / every);
      }
      orient_keypoints(view[level], sampled);
      sample_keypoints(view[level], sampled, patches);
      for (int i = 0; i < patches.width(); ++i) {
        for (int pixel = 0; pixel < kPatchArea; ++pixel) survey.patches.push_back(patches.at(i, pixel));
      }
    }
  };
  for_each_view(picture, settings, settings.views, surveys.size(), execution, "choosing keypoints", look);

  std::vector<int> sightings(candidates.size(), 0);
  for (const Survey& survey : surveys) {
    for (const uint16_t label : survey.labels) ++sightings[label];
  }
  std::vector<Landmark> landmarks;
  for (const int i : most_repeatable(candidates, sightings, settings.keypoints))
    landmarks.push_back(candidates[i]);
  if (landmarks.size() < kLeastLandmarks) return std::nullopt;
  // With about ten codes to a landmark, few of a code's classes are dropped and few places are left empty.
  const int bits = std::min(settings.bits, static_cast<int>(std::log2(landmarks.size()) + 3.5));
  return std::pair(std::move(landmarks), choose_tests(surveys, kSampledClasses, bits, settings, execution));
}

FernVotes learn_views(const Grey& picture, const ScaleSpace& reference,
                      const std::vector<Landmark>& landmarks, const PixelPairs& tests,
                      const PlanarSettings& settings, const Execution& execution) {
  const LandmarkIndex index(reference, landmarks);
  std::vector<FernVotes::Batch> batches(settings.views);
  const auto learn = [&](size_t number, const ScaleSpace& view, const Homography& to_reference) {
    auto& [codes, labels] = batches[number];
    std::vector<std::vector<Keypoint>> seen(view.levels());
    for (int level = 0; level < view.levels(); ++level)
      seen[level] = index.sightings(view, level, to_reference, labels);
    codes.resize(static_cast<int>(labels.size()), tests.ferns());
    size_t first = 0;
    for (int level = 0; level < view.levels(); first += seen[level++].size())
      encode(view[level], seen[level], tests, codes, first);
  };
  for_each_view(picture, settings, 0, batches.size(), execution, "learning views", learn);
  return {batches, tests.ferns(), tests.bits(), static_cast<int>(landmarks.size()), execution};
}

void put_landmarks(const std::vector<Landmark>& landmarks, Archive& archive) {
  std::vector<float> positions, directions;
  std::vector<int32_t> levels;
  for (const auto& [point, level] : landmarks) {
    positions.insert(positions.end(), {point.x, point.y});
    directions.insert(directions.end(), {point.cos, point.sin});
    levels.push_back(level);
  }
  const Archive::Shape pairs = {static_cast<int64_t>(landmarks.size()), 2};
  archive.put<float>("positions", positions, pairs);
  archive.put<float>("directions", directions, pairs);
  archive.put<int32_t>("levels", levels);
}

}  // namespace

bool learn_keypoints(const Grey& photograph, const Grey& mask, const PlanarSettings& settings,
                     const Execution& execution, Archive& archive) {
  const Grey picture = mask.width() == 0 ? photograph : filled(photograph, mask);
  const ScaleSpace levels(picture);
  const auto chosen = choose_landmarks_and_tests(picture, mask, levels, settings, execution);
  if (!chosen) return false;
  const auto& [landmarks, tests] = *chosen;
  put_landmarks(landmarks, archive);
  archive.put_section("tests", tests.archive());
  archive.put_section("ferns", learn_views(picture, levels, landmarks, tests, settings, execution).archive());
  return true;
}

}  // namespace fernery::planar
