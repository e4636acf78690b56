// Does each job in the file "jobs", and writes all that the library answers to the file "answers", as named
// runs of bytes. jobs.py is the other end. Every array is allocated at its exact size, for the sanitizer to
// guard.
#include <fernery/fernery.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// It is followed by a path, a model file's contents, and the pixels. With neither of the first two, it
// tracks.
typedef struct Job {
  int64_t path_bytes, contents_bytes, bytes;
  int32_t threads;
  float threshold;
  fernery_box box;
  fernery_layout layout;
} Job;

#define TRY(call)                              \
  do {                                         \
    const fernery_status failure = (call);     \
    if (failure != FERNERY_OK) return failure; \
  } while (0)

static FILE *jobs, *answers;
static Job job;
static void *pixels, **blocks;
static size_t block_count;

// Memory that lasts until the job ends.
static void* room(int64_t count, size_t size) {
  void** more = (void**)realloc((void*)blocks, (block_count + 1) * sizeof *blocks);
  void* block = malloc(count > 0 ? count * size : 1);
  if (more == NULL || block == NULL) abort();
  blocks = more;
  return blocks[block_count++] = block;
}

static void* take(int64_t bytes) {
  void* block = room(bytes, 1);
  if (fread(block, 1, bytes, jobs) != (size_t)bytes) abort();
  return block;
}

static void say(const char* name, const void* values, int64_t count, size_t size) {
  const int64_t lengths[2] = {(int64_t)strlen(name), count * (int64_t)size};
  fwrite(lengths, sizeof lengths, 1, answers);
  fputs(name, answers);
  fwrite(values, size, count, answers);
}

#define SAY(values, count) say(#values, values, count, sizeof *(values))
#define SAY_ONE(value) say(#value, &(value), 1, sizeof(value))
#define PIXELS pixels, job.bytes, &job.layout

static int64_t voxels(void) { return job.layout.depth * job.layout.height * job.layout.width; }

static fernery_status classify(fernery_handle model, int64_t classes) {
  fernery_classification classification;
  float* probabilities = room(classes, sizeof(float));
  TRY(fernery_classify(model, PIXELS, &classification, probabilities, classes));
  SAY_ONE(classification);
  SAY(probabilities, classes);
  return FERNERY_OK;
}

static fernery_status classify_patches(fernery_handle model, int64_t classes) {
  const int64_t length = job.layout.depth * classes;
  float *probabilities = room(length, sizeof(float)), *confidences = room(length, sizeof(float));
  TRY(fernery_classify_patches(model, PIXELS, probabilities, length, confidences, length));
  SAY(probabilities, length);
  SAY(confidences, length);
  return FERNERY_OK;
}

static fernery_status classify_rows(fernery_handle model, int64_t classes) {
  const int64_t rows = job.layout.height;
  int32_t* row_labels = room(rows, sizeof(int32_t));
  float* probabilities = room(rows * classes, sizeof(float));
  TRY(fernery_classify_rows(model, PIXELS, row_labels, rows, probabilities, rows * classes));
  SAY(row_labels, rows);
  SAY(probabilities, rows * classes);
  return FERNERY_OK;
}

static fernery_status segment(fernery_handle model, int64_t classes) {
  const int64_t size = voxels();
  uint8_t* labels = room(size, 1);
  float *probabilities = room(size * classes, sizeof(float)), *uncertainty = room(size, sizeof(float));
  int64_t* values = room(classes, sizeof(int64_t));
  TRY(fernery_segment(model, PIXELS, labels, size, probabilities, size * classes, uncertainty, size));
  for (int32_t label = 0; label < classes; ++label) TRY(fernery_class_value(model, label, &values[label]));
  SAY(labels, size);
  SAY(probabilities, size * classes);
  SAY(uncertainty, size);
  SAY(values, classes);
  return FERNERY_OK;
}

static fernery_status segment_objects(fernery_handle model) {
  int64_t objects = 0, count = 0;
  int32_t* numbers = room(voxels(), sizeof(int32_t));
  TRY(fernery_segment_objects(model, PIXELS, numbers, voxels(), &objects));
  const int64_t length = objects * job.layout.channels;
  double* means = room(length, sizeof(double));
  fernery_measures* measures = room(objects, sizeof *measures);
  TRY(fernery_measure_objects(model, PIXELS, numbers, voxels(), means, length, measures, objects, &count));
  SAY(numbers, voxels());
  SAY(measures, count);
  SAY(means, length);
  return FERNERY_OK;
}

static fernery_status detect(fernery_handle model) {
  int64_t count = 1;
  fernery_detection* detections = room(count, sizeof *detections);
  const fernery_status status = fernery_detect(model, PIXELS, job.threshold, detections, count, &count);
  if (status != FERNERY_NO_ROOM) TRY(status);
  say("best", detections, count > 0, sizeof *detections);
  if (status == FERNERY_NO_ROOM) {
    detections = room(count, sizeof *detections);
    TRY(fernery_detect(model, PIXELS, job.threshold, detections, count, &count));
  }
  SAY(detections, count);
  return FERNERY_OK;
}

static fernery_status inspect(fernery_handle model) {
  fernery_inspection verdict, inspection;
  int64_t count = 0;
  float* map = room(voxels(), sizeof(float));
  fernery_box* boxes = room(voxels(), sizeof *boxes);
  TRY(fernery_inspect(model, PIXELS, job.threshold, &verdict, NULL, 0, NULL, 0, NULL));
  TRY(fernery_inspect(model, PIXELS, job.threshold, &inspection, map, voxels(), boxes, voxels(), &count));
  SAY_ONE(verdict);
  SAY_ONE(inspection);
  SAY(map, voxels());
  SAY(boxes, count);
  return FERNERY_OK;
}

static fernery_status locate(fernery_handle model) {
  int64_t count = 0;
  fernery_pose *pose = room(1, sizeof *pose), *poses = room(voxels(), sizeof *poses);
  TRY(fernery_locate(model, PIXELS, pose, &count));
  SAY(pose, count);
  TRY(fernery_locate_all(model, PIXELS, poses, voxels(), &count));
  SAY(poses, count);
  return FERNERY_OK;
}

// Each slice is a frame.
static fernery_status track(fernery_handle* tracker) {
  const int64_t updates = job.layout.depth - 1;
  fernery_sighting* sightings = room(updates, sizeof *sightings);
  job.layout.depth = 1;
  TRY(fernery_start_tracking(PIXELS, &job.box, job.threshold, job.threshold, tracker));
  for (int64_t i = 0; i < updates; ++i) {
    job.layout.offset += job.layout.slice_stride;
    TRY(fernery_track(*tracker, PIXELS, &sightings[i]));
  }
  SAY(sightings, updates);
  return FERNERY_OK;
}

static fernery_status run(fernery_handle* model) {
  const char* path = take(job.path_bytes);
  const void* contents = take(job.contents_bytes);
  pixels = take(job.bytes);
  if (job.path_bytes + job.contents_bytes == 0) return track(model);
  TRY(job.path_bytes > 0 ? fernery_load(path, model)
                         : fernery_load_bytes(contents, job.contents_bytes, model));
  TRY(fernery_set_threads(*model, job.threads));

  fernery_description description;
  TRY(fernery_describe(*model, &description));
  SAY_ONE(description);
  for (int32_t label = 0; label < description.classes; ++label) {
    int64_t length = 0;
    TRY(fernery_class_name(*model, label, NULL, 0, &length));
    char* names = room(length, 1);
    TRY(fernery_class_name(*model, label, names, length, NULL));
    SAY(names, length);
  }
  switch (description.kind) {
    case FERNERY_CLASSIFIER:
      return classify(*model, description.classes);
    case FERNERY_SEGMENTER:
      return segment(*model, description.classes);
    case FERNERY_OBJECT_SEGMENTER:
      return segment_objects(*model);
    case FERNERY_DETECTOR:
      return detect(*model);
    case FERNERY_INSPECTOR:
      return inspect(*model);
    case FERNERY_PLANAR_TARGET:
      return locate(*model);
    case FERNERY_PATCH_FERNS:
      return classify_patches(*model, description.classes);
    default:
      return classify_rows(*model, description.classes);
  }
}

int main(void) {
  jobs = fopen("jobs", "rb");
  answers = fopen("answers", "wb");
  if (jobs == NULL || answers == NULL) return 1;
  while (fread(&job, sizeof job, 1, jobs) == 1) {
    fernery_handle handle = 0;
    const fernery_status status = run(&handle);
    say("message", fernery_message(), (int64_t)strlen(fernery_message()), 1);
    SAY_ONE(status);
    if (fflush(answers) != 0 || fernery_free(handle) != FERNERY_OK) return 1;
    while (block_count > 0) free(blocks[--block_count]);
  }
  free((void*)blocks);
  return fclose(jobs) != 0 || fclose(answers) != 0;
}
