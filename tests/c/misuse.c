// Misuses every function, in the folder of the stored models. It prints the version, and each check that
// fails.
#include <fernery/fernery.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 64, AREA = SIDE * SIDE };

static int failures;
static uint8_t pixels[AREA];
static fernery_handle handles[FERNERY_TRACKER + 1];
static const fernery_layout grey = {.type = FERNERY_UINT8, .width = SIDE, .height = SIDE};
static const fernery_box square = {20, 20, 44, 44};

static void check(int holds, int line) {
  if (!holds) printf("line %d fails; the message is '%s'\n", line, fernery_message());
  failures += !holds;
}

static int gives(fernery_status status, fernery_status expected, const char* words) {
  return status == expected && strstr(fernery_message(), words) != NULL &&
         (status == FERNERY_OK) == (*fernery_message() == '\0');
}

#define CHECK(condition) check(condition, __LINE__)
#define WORKS(call) CHECK(gives(call, FERNERY_OK, ""))
#define REFUSED(call, status, words) CHECK(gives(call, FERNERY_##status, words))
#define GREY pixels, AREA, &grey

// The functions that take a handle and pixels, with every answer declined.
enum { FUNCTIONS = 11 };
static fernery_status call(int function, fernery_handle handle, const void* data, int64_t bytes,
                           const fernery_layout* layout) {
  static const int32_t numbers[AREA] = {1};
  switch (function) {
    case 0:
      return fernery_classify(handle, data, bytes, layout, NULL, NULL, 0);
    case 1:
      return fernery_segment(handle, data, bytes, layout, NULL, 0, NULL, 0, NULL, 0);
    case 2:
      return fernery_segment_objects(handle, data, bytes, layout, NULL, 0, NULL);
    case 3:
      return fernery_measure_objects(handle, data, bytes, layout, numbers, AREA, NULL, 0, NULL, 0, NULL);
    case 4:
      return fernery_detect(handle, data, bytes, layout, FERNERY_DEFAULT, NULL, 0, NULL);
    case 5:
      return fernery_inspect(handle, data, bytes, layout, FERNERY_DEFAULT, NULL, NULL, 0, NULL, 0, NULL);
    case 6:
      return fernery_locate(handle, data, bytes, layout, NULL, NULL);
    case 7:
      return fernery_locate_all(handle, data, bytes, layout, NULL, 0, NULL);
    case 8:
      return fernery_classify_patches(handle, data, bytes, layout, NULL, 0, NULL, 0);
    case 9:
      return fernery_classify_rows(handle, data, bytes, layout, NULL, 0, NULL, 0);
    default:
      return fernery_track(handle, data, bytes, layout, NULL);
  }
}
static const int kind_for[FUNCTIONS] = {
    FERNERY_CLASSIFIER,  FERNERY_SEGMENTER, FERNERY_OBJECT_SEGMENTER, FERNERY_OBJECT_SEGMENTER,
    FERNERY_DETECTOR,    FERNERY_INSPECTOR, FERNERY_PLANAR_TARGET,    FERNERY_PLANAR_TARGET,
    FERNERY_PATCH_FERNS, FERNERY_FOREST,    FERNERY_TRACKER};

static void loading(void) {
  static const char* const paths[] = {"classifier.fern",  "segmenter.fern", "object_segmenter.fern",
                                      "detector.fern",    "inspector.fern", "planar_part.fern",
                                      "patch_ferns.fern", "forest.fern",    "ferns.fern"};
  fernery_handle handle = 1;
  REFUSED(fernery_load("absent.fern", &handle), BAD_MODEL, "absent.fern");
  CHECK(handle == 0);
  REFUSED(fernery_load("segmenter.png", &handle), BAD_MODEL, "not a fernery model");
  REFUSED(fernery_load(".", &handle), BAD_MODEL, "");
  REFUSED(fernery_load(NULL, &handle), BAD_INPUT, "path is null");
  REFUSED(fernery_load(paths[0], NULL), BAD_INPUT, "model is null");
  REFUSED(fernery_load_bytes(NULL, 9, &handle), BAD_INPUT, "null");
  REFUSED(fernery_load_bytes(pixels, -1, &handle), BAD_INPUT, "negative");
  REFUSED(fernery_load_bytes(pixels, 0, &handle), BAD_MODEL, "not a fernery model");
  REFUSED(fernery_load_bytes(pixels, AREA, NULL), BAD_INPUT, "model is null");

  // A message is cut between characters.
  static char path[4001];
  for (int i = 0; i < 4000; ++i) path[i] = "\xC3\xA9"[i % 2];
  CHECK(fernery_load(path, &handle) != FERNERY_OK && strlen(fernery_message()) == 2046);

  for (int kind = 1; kind < FERNERY_TRACKER; ++kind) WORKS(fernery_load(paths[kind - 1], &handles[kind]));
  WORKS(fernery_start_tracking(GREY, &square, FERNERY_DEFAULT, FERNERY_DEFAULT, &handles[FERNERY_TRACKER]));
}

static void wrong_handles(void) {
  fernery_handle freed = 0;
  WORKS(fernery_load("forest.fern", &freed));
  WORKS(fernery_free(freed));
  WORKS(fernery_free(0));
  REFUSED(fernery_free(freed), BAD_HANDLE, "freed");
  const fernery_handle bad[] = {0, 1, freed, UINT64_MAX};
  for (int i = 0; i < 4; ++i) {
    for (int function = 0; function < FUNCTIONS; ++function)
      REFUSED(call(function, bad[i], GREY), BAD_HANDLE, "");
    REFUSED(fernery_describe(bad[i], NULL), BAD_HANDLE, "");
    REFUSED(fernery_class_name(bad[i], 0, NULL, 0, NULL), BAD_HANDLE, "");
    REFUSED(fernery_class_value(bad[i], 0, NULL), BAD_HANDLE, "");
    REFUSED(fernery_set_threads(bad[i], 1), BAD_HANDLE, "");
  }
  for (int kind = 1; kind <= FERNERY_TRACKER; ++kind) {
    fernery_description own;
    WORKS(fernery_describe(handles[kind], &own));
    CHECK(own.kind == kind);
    for (int function = 0; function < FUNCTIONS; ++function) {
      fernery_layout layout = grey;
      if (own.columns > 0) layout.width = own.columns;
      const int fits = kind_for[function] == (kind == FERNERY_FERNS ? FERNERY_FOREST : kind);
      CHECK(gives(call(function, handles[kind], pixels, AREA, &layout),
                  fits ? FERNERY_OK : FERNERY_WRONG_KIND, ""));
    }
  }
  REFUSED(call(4, handles[FERNERY_CLASSIFIER], GREY), WRONG_KIND, "classifier, not detector");
  REFUSED(fernery_class_name(handles[FERNERY_INSPECTOR], 0, NULL, 0, NULL), WRONG_KIND, "no classes");
  REFUSED(fernery_class_value(handles[FERNERY_DETECTOR], 0, NULL), WRONG_KIND, "segmenter");
}

static void wrong_layouts(int function) {
  const fernery_handle handle = handles[kind_for[function]];
  REFUSED(call(function, handle, NULL, AREA, &grey), BAD_INPUT, "buffer is null");
  REFUSED(call(function, handle, pixels, AREA, NULL), BAD_INPUT, "layout is null");
  REFUSED(call(function, handle, pixels, AREA - 1, &grey), BAD_INPUT, "outside");
  REFUSED(call(function, handle, pixels, INT64_MIN, &grey), BAD_INPUT, "outside");
  const int64_t values[] = {INT64_MIN, -((int64_t)1 << 45), -1,       SIDE + 1,
                            INT32_MAX, (int64_t)1 << 45,    INT64_MAX};
  for (int field = 0; field < 8; ++field) {
    for (int i = 0; i < 7; ++i) {
      fernery_layout own = grey;
      int64_t* const fields[] = {&own.type,  &own.width,  &own.height,       &own.channels,
                                 &own.depth, &own.offset, &own.pixel_stride, &own.row_stride};
      *fields[field] = values[i];
      REFUSED(call(function, handle, pixels, AREA, &own), BAD_INPUT, "layout");
    }
  }
  const fernery_layout unset = {0};
  REFUSED(call(function, handle, pixels, AREA, &unset), BAD_INPUT, "type");
}

static void wrong_inputs(void) {
  static const double doubles[9] = {0};
  const float spoilt[4] = {0, 1, NAN, 0};
  const fernery_layout stack = {.type = FERNERY_UINT8, .width = SIDE, .height = SIDE / 2, .depth = 2},
                       wide = {.type = FERNERY_FLOAT64, .width = 2, .height = 2},
                       shifted = {.type = FERNERY_FLOAT64, .width = 2, .height = 2, .offset = 1},
                       floats = {.type = FERNERY_FLOAT32, .width = 2, .height = 2},
                       words = {.type = FERNERY_UINT16, .width = 2, .height = 2},
                       gapless = {.type = FERNERY_UINT8, .width = SIDE, .height = SIDE, .gap = NAN};
  const fernery_handle classifier = handles[FERNERY_CLASSIFIER], forest = handles[FERNERY_FOREST];
  REFUSED(call(0, classifier, pixels, AREA, &stack), BAD_INPUT, "one picture");
  REFUSED(call(0, classifier, doubles, sizeof doubles, &wide), BAD_INPUT, "float32");
  REFUSED(call(0, classifier, spoilt, sizeof spoilt, &floats), BAD_INPUT, "NaN");
  REFUSED(call(1, handles[FERNERY_SEGMENTER], pixels, AREA, &stack), BAD_INPUT, "pictures");
  REFUSED(call(1, handles[FERNERY_SEGMENTER], pixels, AREA, &gapless), BAD_INPUT, "gap");
  REFUSED(call(9, forest, GREY), BAD_INPUT, "columns");
  REFUSED(call(9, forest, pixels, AREA, &stack), BAD_INPUT, "one slice");
  REFUSED(call(9, forest, doubles, sizeof doubles, &shifted), BAD_INPUT, "aligned");
  REFUSED(call(9, forest, doubles, sizeof doubles, &words), BAD_INPUT, "float64");
  REFUSED(call(10, handles[FERNERY_TRACKER], doubles, sizeof doubles, &floats), BAD_INPUT, "");

  const float thresholds[] = {NAN, -2};
  fernery_handle tracker = 1;
  for (int i = 0; i < 2; ++i) {
    const float bad = thresholds[i];
    REFUSED(fernery_detect(handles[FERNERY_DETECTOR], GREY, bad, NULL, 0, NULL), BAD_INPUT, "threshold");
    REFUSED(fernery_inspect(handles[FERNERY_INSPECTOR], GREY, bad, NULL, NULL, 0, NULL, 0, NULL), BAD_INPUT,
            "threshold");
    REFUSED(fernery_start_tracking(GREY, &square, bad, FERNERY_DEFAULT, &tracker), BAD_INPUT, "lost_below");
  }
  const fernery_box outside = {70, 70, 90, 90};
  REFUSED(fernery_start_tracking(GREY, &outside, 0.2F, 0.5F, &tracker), BAD_INPUT, "box");
  REFUSED(fernery_start_tracking(GREY, NULL, 0.2F, 0.5F, &tracker), BAD_INPUT, "box is null");
  REFUSED(fernery_start_tracking(GREY, &square, 0.2F, 0.5F, NULL), BAD_INPUT, "tracker is null");
  CHECK(tracker == 0);
  REFUSED(fernery_set_threads(classifier, -1), BAD_INPUT, "threads");
  REFUSED(fernery_class_name(classifier, 2, NULL, 0, NULL), BAD_INPUT, "0 to 1");
  REFUSED(fernery_class_value(handles[FERNERY_SEGMENTER], -1, NULL), BAD_INPUT, "label");
}

static void short_arrays(void) {
  static float floats[AREA];
  static int32_t numbers[AREA];
  const fernery_handle classifier = handles[FERNERY_CLASSIFIER], segmenter = handles[FERNERY_SEGMENTER],
                       counter = handles[FERNERY_OBJECT_SEGMENTER], patches = handles[FERNERY_PATCH_FERNS],
                       forest = handles[FERNERY_FOREST], inspector = handles[FERNERY_INSPECTOR];
  REFUSED(fernery_classify(classifier, GREY, NULL, NULL, 2), BAD_INPUT, "probabilities is null");
  REFUSED(fernery_classify(classifier, GREY, NULL, floats, -1), BAD_INPUT, "negative");
  REFUSED(fernery_classify(classifier, GREY, NULL, floats, 1), NO_ROOM, "room for 1, and needs 2");
  WORKS(fernery_classify(classifier, GREY, NULL, floats, 0));
  REFUSED(fernery_segment(segmenter, GREY, (uint8_t*)floats, AREA - 1, NULL, 0, NULL, 0), NO_ROOM, "labels");
  REFUSED(fernery_segment(segmenter, GREY, NULL, 0, floats, AREA, NULL, 0), NO_ROOM, "probabilities");
  REFUSED(fernery_segment(segmenter, GREY, NULL, 0, NULL, 0, floats, AREA - 1), NO_ROOM, "uncertainty");
  REFUSED(fernery_segment_objects(counter, GREY, numbers, AREA - 1, NULL), NO_ROOM, "numbers");
  REFUSED(fernery_inspect(inspector, GREY, 1, NULL, floats, AREA - 1, NULL, 0, NULL), NO_ROOM, "map");
  REFUSED(fernery_classify_patches(patches, GREY, floats, 1, NULL, 0), NO_ROOM, "probabilities");
  REFUSED(fernery_classify_patches(patches, GREY, NULL, 0, floats, 1), NO_ROOM, "confidences");
  REFUSED(fernery_classify_rows(forest, GREY, numbers, SIDE - 1, NULL, 0), NO_ROOM, "labels");
  REFUSED(fernery_classify_rows(forest, GREY, NULL, 0, floats, SIDE), NO_ROOM, "probabilities");
  for (int i = 0; i < AREA; ++i) CHECK(floats[i] == 0 && numbers[i] == 0);

  fernery_measures measures[2] = {{0}};
  double means[2] = {-1, -1};
  int64_t count = 0;
  numbers[0] = INT32_MAX, numbers[1] = -3, numbers[2] = 5;
  REFUSED(fernery_measure_objects(counter, GREY, NULL, AREA, NULL, 0, NULL, 0, NULL), BAD_INPUT,
          "numbers is null");
  REFUSED(fernery_measure_objects(counter, GREY, numbers, AREA - 1, NULL, 0, NULL, 0, NULL), BAD_INPUT,
          "4095");
  REFUSED(fernery_measure_objects(counter, GREY, numbers, AREA, NULL, 0, measures, 1, &count), NO_ROOM,
          "measures");
  CHECK(count == 2 && measures[0].number == 5 && measures[1].number == 0);
  REFUSED(fernery_measure_objects(counter, GREY, numbers, AREA, means, 1, NULL, 0, NULL), NO_ROOM, "means");
  CHECK(means[0] == pixels[2] && means[1] == -1);

  char name[] = "......";
  REFUSED(fernery_class_name(classifier, 0, name, 4, &count), NO_ROOM, "name");
  CHECK(count == 6 && memcmp(name, "lev\0..", 7) == 0);
}

int main(void) {
  for (int i = 0; i < AREA; ++i) pixels[i] = (uint8_t)(i * i / 7);
  puts(fernery_version());
  loading();
  wrong_handles();
  for (int function = 0; function < FUNCTIONS; ++function) wrong_layouts(function);
  wrong_inputs();
  short_arrays();
  for (int kind = 1; kind <= FERNERY_TRACKER; ++kind) WORKS(fernery_free(handles[kind]));
  return failures > 0;
}
