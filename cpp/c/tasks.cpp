// The functions that run a model or a tracker. They only check and convert.
#include "handles.hpp"
#include "input.hpp"

using namespace fernery;
using namespace fernery::c;

namespace {

int64_t classes_of(const Held& held) { return static_cast<int64_t>(held.classes.size()); }

float or_default(float threshold, float usual) { return threshold == FERNERY_DEFAULT ? usual : threshold; }

fernery_box box_of(const Box& box) { return {box.x0, box.y0, box.x1, box.y1}; }

fernery_detection detection_of(const Detection& found) {
  fernery_detection own = {found.label, found.score, box_of(found.box), {}, found.angle};
  for (int i = 0; i < 4; ++i) own.corners[i] = {found.corners[i][0], found.corners[i][1]};
  return own;
}

fernery_pose pose_of(const PlanarPose& found) {
  fernery_pose own = {{},          {},           {found.centre.x, found.centre.y}, found.angle, found.scale,
                      found.score, found.inliers};
  std::copy(found.homography.begin(), found.homography.end(), own.homography);
  for (int i = 0; i < 4; ++i) own.corners[i] = {found.corners[i].x, found.corners[i].y};
  return own;
}

fernery_measures measures_of(const ObjectMeasures& found) {
  fernery_measures own = {found.number, found.touches_edge, {}, {},         {},
                          found.size,   found.boundary,     {}, found.angle};
  std::copy(found.low.begin(), found.low.end(), own.low);
  std::copy(found.high.begin(), found.high.end(), own.high);
  std::copy(found.centre.begin(), found.centre.end(), own.centre);
  std::copy(found.axes.begin(), found.axes.end(), own.axes);
  return own;
}

template <class T, class Found, class Convert>
void give_list(const Output<T>& list, int64_t* count, const std::vector<Found>& found,
               const Convert& convert) {
  give(count, static_cast<int64_t>(found.size()));
  list.fill(found, convert);
}

}  // namespace

fernery_status fernery_classify(fernery_handle classifier, const void* pixels, int64_t bytes,
                                const fernery_layout* layout, fernery_classification* answer,
                                float* probabilities, int64_t capacity) {
  return guarded([&] {
    const auto held = find(classifier);
    const Classifier& model = held->as<FERNERY_CLASSIFIER>();
    const Output shares("probabilities", probabilities, capacity, classes_of(*held));
    const Assessment found = model.assess(Input(pixels, bytes, layout).image());
    give(answer, {found.label, found.probabilities[found.label], found.familiarity, box_of(found.box)});
    shares.fill(found.probabilities);
  });
}

fernery_status fernery_classify_patches(fernery_handle patch_ferns, const void* pixels, int64_t bytes,
                                        const fernery_layout* layout, float* probabilities,
                                        int64_t probabilities_capacity, float* confidences,
                                        int64_t confidences_capacity) {
  return guarded([&] {
    const auto held = find(patch_ferns);
    const PatchFerns& model = held->as<FERNERY_PATCH_FERNS>();
    const std::vector<ImageView> patches = Input(pixels, bytes, layout).slices();
    const int64_t length = classes_of(*held) * static_cast<int64_t>(patches.size());
    const Output shares("probabilities", probabilities, probabilities_capacity, length);
    const Output means("confidences", confidences, confidences_capacity, length);
    const Execution execution = held->execution();
    const Buffer<uint32_t> codes = model.codes(patches, execution);
    if (shares.wanted()) shares.fill(model.probabilities(codes, execution));
    if (means.wanted())
      means.fill(model.confidences(codes, execution), [](float mean) { return std::min(mean, 1.F); });
  });
}

fernery_status fernery_classify_rows(fernery_handle forest_or_ferns, const void* values, int64_t bytes,
                                     const fernery_layout* layout, int32_t* labels, int64_t labels_capacity,
                                     float* probabilities, int64_t probabilities_capacity) {
  return guarded([&] {
    const auto held = find(forest_or_ferns);
    const auto run = [&](const auto& model) {
      const TableView table = Input(values, bytes, layout).table();
      const int64_t rows = static_cast<int64_t>(table.rows), classes = classes_of(*held);
      const Output best("labels", labels, labels_capacity, rows);
      const Output shares("probabilities", probabilities, probabilities_capacity, rows * classes);
      const std::vector<float> found = model.predict_proba(table, held->execution());
      shares.fill(found);
      for (int64_t row = 0; best.wanted() && row < rows; ++row) {
        const float* own = &found[row * classes];
        labels[row] = static_cast<int32_t>(std::max_element(own, own + classes) - own);
      }
    };
    held->kind() == FERNERY_FERNS ? run(held->as<FERNERY_FERNS>()) : run(held->as<FERNERY_FOREST>());
  });
}

fernery_status fernery_segment(fernery_handle segmenter, const void* pixels, int64_t bytes,
                               const fernery_layout* layout, uint8_t* labels, int64_t labels_capacity,
                               float* probabilities, int64_t probabilities_capacity, float* uncertainty,
                               int64_t uncertainty_capacity) {
  return guarded([&] {
    const auto held = find(segmenter);
    const Segmenter& model = held->as<FERNERY_SEGMENTER>();
    const Input input(pixels, bytes, layout);
    const Volume volume = input.volume();
    const Segmenter::Maps maps = {
        Output("labels", labels, labels_capacity, input.voxels()).data(),
        Output("probabilities", probabilities, probabilities_capacity, input.voxels() * model.classes())
            .data(),
        Output("uncertainty", uncertainty, uncertainty_capacity, input.voxels()).data()};
    model.predict(volume, {0, volume.depth}, maps, held->execution());
  });
}

fernery_status fernery_segment_objects(fernery_handle object_segmenter, const void* pixels, int64_t bytes,
                                       const fernery_layout* layout, int32_t* numbers, int64_t capacity,
                                       int64_t* objects) {
  return guarded([&] {
    const auto held = find(object_segmenter);
    const ObjectSegmenter& model = held->as<FERNERY_OBJECT_SEGMENTER>();
    const Input input(pixels, bytes, layout);
    const Output map("numbers", numbers, capacity, input.voxels());
    const ObjectMap found = model.predict(input.volume(), held->execution());
    give(objects, found.count);
    map.fill(found.numbers);
  });
}

fernery_status fernery_measure_objects(fernery_handle object_segmenter, const void* pixels, int64_t bytes,
                                       const fernery_layout* layout, const int32_t* numbers, int64_t length,
                                       double* means, int64_t means_capacity, fernery_measures* measures,
                                       int64_t measures_capacity, int64_t* count) {
  return guarded([&] {
    const auto held = find(object_segmenter);
    const ObjectSegmenter& model = held->as<FERNERY_OBJECT_SEGMENTER>();
    const Input input(pixels, bytes, layout);
    const Volume volume = input.volume();
    require(length >= input.voxels(), "there are ", length, " numbers for ", input.voxels(), " pixels");
    const Output levels("means", means, means_capacity);
    const Output list("measures", measures, measures_capacity);
    const double gap = volume.gap > 0 ? volume.gap : model.gap() > 0 ? model.gap() : 1;
    const std::vector<ObjectMeasures> found =
        measure_objects(&required(numbers, "numbers"),
                        {volume.width, volume.height, volume.depth, {1, 1, gap}}, input.slices());
    give_list(list, count, found, measures_of);
    std::vector<double> all;
    for (const ObjectMeasures& object : found)
      all.insert(all.end(), object.means.begin(), object.means.end());
    levels.fill(all);
  });
}

fernery_status fernery_detect(fernery_handle detector, const void* pixels, int64_t bytes,
                              const fernery_layout* layout, float threshold, fernery_detection* detections,
                              int64_t capacity, int64_t* count) {
  return guarded([&] {
    const auto held = find(detector);
    const Detector& model = held->as<FERNERY_DETECTOR>();
    const Output list("detections", detections, capacity);
    const ImageView image = Input(pixels, bytes, layout).image();
    give_list(list, count, model.detect(image, or_default(threshold, model.threshold()), held->execution()),
              detection_of);
  });
}

fernery_status fernery_inspect(fernery_handle inspector, const void* pixels, int64_t bytes,
                               const fernery_layout* layout, float threshold, fernery_inspection* answer,
                               float* map, int64_t map_capacity, fernery_box* boxes, int64_t boxes_capacity,
                               int64_t* count) {
  return guarded([&] {
    const auto held = find(inspector);
    const Inspector& model = held->as<FERNERY_INSPECTOR>();
    const Input input(pixels, bytes, layout);
    const ImageView image = input.image();
    const Output scores("map", map, map_capacity, input.voxels());
    const Output list("boxes", boxes, boxes_capacity);
    const float highest = or_default(threshold, model.threshold());
    require(highest >= 0, "the threshold must be at least 0, not ", highest);
    if (!scores.wanted() && !list.wanted() && count == nullptr) {
      const float score = model.score(image, held->execution());
      return give(answer, {score, score > highest});
    }
    const Inspection found = model.inspect(image, highest, held->execution());
    give(answer, {found.score, found.defective});
    for (int y = 0; scores.wanted() && y < image.height; ++y)
      std::copy_n(found.map.row(y), image.width, map + ptrdiff_t{y} * image.width);
    give_list(list, count, found.boxes, box_of);
  });
}

fernery_status fernery_locate(fernery_handle planar_target, const void* pixels, int64_t bytes,
                              const fernery_layout* layout, fernery_pose* pose, int64_t* count) {
  return guarded([&] {
    const auto held = find(planar_target);
    const PlanarTarget& model = held->as<FERNERY_PLANAR_TARGET>();
    const std::optional<PlanarPose> found = model.locate(Input(pixels, bytes, layout).image());
    give(pose, found ? pose_of(*found) : fernery_pose{});
    give(count, found ? 1 : 0);
  });
}

fernery_status fernery_locate_all(fernery_handle planar_target, const void* pixels, int64_t bytes,
                                  const fernery_layout* layout, fernery_pose* poses, int64_t capacity,
                                  int64_t* count) {
  return guarded([&] {
    const auto held = find(planar_target);
    const PlanarTarget& model = held->as<FERNERY_PLANAR_TARGET>();
    const Output list("poses", poses, capacity);
    give_list(list, count, model.locate_all(Input(pixels, bytes, layout).image()), pose_of);
  });
}

fernery_status fernery_start_tracking(const void* pixels, int64_t bytes, const fernery_layout* layout,
                                      const fernery_box* box, float lost_below, float found_above,
                                      fernery_handle* tracker) {
  return guarded([&] {
    required(tracker, "tracker") = 0;
    const auto [x0, y0, x1, y1] = required(box, "box");
    TrackerSettings settings;
    settings.lost_below = or_default(lost_below, settings.lost_below);
    settings.found_above = or_default(found_above, settings.found_above);
    Tracker started(settings);
    started.init(Input(pixels, bytes, layout).image(), {x0, y0, x1, y1});
    *tracker = hold(std::make_shared<Held>(std::move(started)));
  });
}

fernery_status fernery_track(fernery_handle tracker, const void* pixels, int64_t bytes,
                             const fernery_layout* layout, fernery_sighting* sighting) {
  return guarded([&] {
    const auto held = find(tracker);
    LockedTracker& own = held->as<FERNERY_TRACKER>();
    const std::lock_guard guard(own.lock);
    const std::optional<Sighting> seen = own.tracker.update(Input(pixels, bytes, layout).image());
    give(sighting, seen ? fernery_sighting{1, seen->confidence, box_of(seen->box)} : fernery_sighting{});
  });
}
