// The C interface: it runs every model that Python saves, and tracks. docs/c.md is its guide.
//
// - Every function that can fail returns a status, and fernery_message() then gives the cause.
// - Pixels come as three arguments: the caller's buffer, its size in bytes, and a layout.
// - Answers go to the caller's memory. An array comes with its capacity, in elements, and a capacity of 0
//   declines it. A null pointer declines a single answer. Arrays have no padding.
// - The library keeps no pointer after a call, and the caller frees nothing but handles.
// - Any thread may call any function at any time. Texts are UTF-8. No struct has padding.
#ifndef FERNERY_FERNERY_H
#define FERNERY_FERNERY_H

#include <stdint.h>

#if defined(_WIN32) && defined(fernery_c_EXPORTS)
#define FERNERY_API __declspec(dllexport)
#elif defined(_WIN32)
#define FERNERY_API __declspec(dllimport)
#elif defined(__GNUC__)
#define FERNERY_API __attribute__((visibility("default")))
#else
#define FERNERY_API
#endif

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using)

typedef int32_t fernery_status;
enum {
  FERNERY_OK = 0,
  FERNERY_BAD_INPUT = 1,   ///< a null pointer, or a layout, image or setting that cannot be used
  FERNERY_BAD_MODEL = 2,   ///< a file that cannot be read, is damaged or is too new
  FERNERY_BAD_HANDLE = 3,  ///< 0, freed, or never given out
  FERNERY_WRONG_KIND = 4,  ///< the handle is not of a kind that the function takes
  /// An array is too short. If the function has a `count`, that is set, and the array holds the first ones.
  FERNERY_NO_ROOM = 5,
  FERNERY_NO_MEMORY = 6,
  FERNERY_FAILED = 7  ///< anything else
};

/// Why this thread's last call failed, or "" if it did not. It lasts until the thread's next call.
FERNERY_API const char* fernery_message(void);
/// The library's, such as "0.2.0".
FERNERY_API const char* fernery_version(void);

// Handles

/// A model or a tracker. None is 0, and none is given out twice.
typedef uint64_t fernery_handle;

enum {
  FERNERY_CLASSIFIER = 1,
  FERNERY_SEGMENTER = 2,
  FERNERY_OBJECT_SEGMENTER = 3,
  FERNERY_DETECTOR = 4,
  FERNERY_INSPECTOR = 5,
  FERNERY_PLANAR_TARGET = 6,
  FERNERY_PATCH_FERNS = 7,
  FERNERY_FOREST = 8,
  FERNERY_FERNS = 9,
  FERNERY_TRACKER = 10
};

/// A field is 0 for a kind that has no such thing.
typedef struct fernery_description {
  int32_t kind;
  int32_t classes;  ///< a label is a number below this
  int32_t columns;  ///< of a table
  float threshold;  ///< that a detector or an inspector was saved with
  double gap;       ///< of the volumes that a segmenter of either kind was trained on
} fernery_description;

/// Opens a model of any kind. If it fails, the handle is 0.
FERNERY_API fernery_status fernery_load(const char* path, fernery_handle* model);
/// The same from a file's contents, which are copied.
FERNERY_API fernery_status fernery_load_bytes(const void* contents, int64_t bytes, fernery_handle* model);
/// Calls that are under way finish first, on their own threads. Freeing 0 does nothing.
FERNERY_API fernery_status fernery_free(fernery_handle handle);

FERNERY_API fernery_status fernery_describe(fernery_handle handle, fernery_description* description);
/// A class with no name is called by its value. `count` includes the final 0, which even a cut name has.
FERNERY_API fernery_status fernery_class_name(fernery_handle model, int32_t label, char* name,
                                              int64_t capacity, int64_t* count);
/// A segmenter's class as its training masks wrote it: a value, a palette index, or a colour as 0xRRGGBB.
FERNERY_API fernery_status fernery_class_value(fernery_handle model, int32_t label, int64_t* value);
/// The most threads that one call may use. At first it is 0, for every core. It never changes an answer.
FERNERY_API fernery_status fernery_set_threads(fernery_handle handle, int32_t threads);

// Pixels

enum { FERNERY_UINT8 = 1, FERNERY_UINT16 = 2, FERNERY_FLOAT32 = 3, FERNERY_FLOAT64 = 4 };

/// Where each value is in a buffer. Fields after `height` may be 0, for one packed, grey picture.
/// Strides are in bytes, and may be negative. A layout that reaches outside its buffer is refused.
typedef struct fernery_layout {
  int64_t type;  ///< pixels are not FERNERY_FLOAT64, and tables not FERNERY_UINT16
  int64_t width, height;
  int64_t channels;        ///< three are red, green and blue; 0 for 1
  int64_t depth;           ///< the slices of a volume, or the number of patches; 0 for 1
  int64_t offset;          ///< in bytes, of the first channel of the first slice's top left pixel
  int64_t channel_stride;  ///< 0 for a value's size
  int64_t pixel_stride;    ///< 0 for channels x a value's size
  int64_t row_stride;      ///< 0 for width x |pixel_stride|
  int64_t slice_stride;    ///< 0 for height x |row_stride|
  double gap;              ///< between slices, in pixels' widths; 0 for that of the training volumes
} fernery_layout;

/// In pixels from the top left corner; x1 and y1 are exclusive.
typedef struct fernery_box {
  float x0, y0, x1, y1;
} fernery_box;

typedef struct fernery_point {
  float x, y;
} fernery_point;

/// In place of a threshold: the one that the model was saved with, or the tracker's usual one.
#define FERNERY_DEFAULT (-1.0F)

// Classifying

typedef struct fernery_classification {
  int32_t label;
  float probability;  ///< of that label
  float familiarity;  ///< from 0 to 1, or NaN if the model holds no record of its held-out images
  fernery_box box;    ///< the winning window, or else the whole image
} fernery_classification;

/// `probabilities` gets one for each class.
FERNERY_API fernery_status fernery_classify(fernery_handle classifier, const void* pixels, int64_t bytes,
                                            const fernery_layout* layout, fernery_classification* answer,
                                            float* probabilities, int64_t capacity);

/// Each slice is a patch, and each array gets depth x classes values. A strange patch's confidences are low.
FERNERY_API fernery_status fernery_classify_patches(fernery_handle patch_ferns, const void* pixels,
                                                    int64_t bytes, const fernery_layout* layout,
                                                    float* probabilities, int64_t probabilities_capacity,
                                                    float* confidences, int64_t confidences_capacity);

/// A table's width is its columns, its height its rows, and NaN a missing value. Its values must be aligned.
/// `labels` gets one for each row, and `probabilities` rows x classes.
FERNERY_API fernery_status fernery_classify_rows(fernery_handle forest_or_ferns, const void* values,
                                                 int64_t bytes, const fernery_layout* layout, int32_t* labels,
                                                 int64_t labels_capacity, float* probabilities,
                                                 int64_t probabilities_capacity);

// Segmenting pictures and volumes

/// `labels` and `uncertainty` get depth x height x width values, and `probabilities` that x classes.
FERNERY_API fernery_status fernery_segment(fernery_handle segmenter, const void* pixels, int64_t bytes,
                                           const fernery_layout* layout, uint8_t* labels,
                                           int64_t labels_capacity, float* probabilities,
                                           int64_t probabilities_capacity, float* uncertainty,
                                           int64_t uncertainty_capacity);

/// `numbers` gets depth x height x width values: 0 for the background, and 1 to `objects`.
FERNERY_API fernery_status fernery_segment_objects(fernery_handle object_segmenter, const void* pixels,
                                                   int64_t bytes, const fernery_layout* layout,
                                                   int32_t* numbers, int64_t capacity, int64_t* objects);

/// Lengths are in pixels' widths, and triples are x, y and z.
typedef struct fernery_measures {
  int32_t number;
  int32_t touches_edge;     ///< 0 or 1
  int32_t low[3], high[3];  ///< its box in voxels; `high` is exclusive
  double centre[3];         ///< the first voxel's is at 0
  double size;              ///< area, or volume
  double boundary;          ///< perimeter, or surface area
  double axes[3];           ///< of the ellipse or ellipsoid of the same moments, longest first
  double angle;             ///< of the longest axis as seen along z: degrees clockwise from +x
} fernery_measures;

/// Measures each object in a map of `length` numbers, which the caller may have corrected.
/// `means` gets count x channels values, each object's mean in each channel.
FERNERY_API fernery_status fernery_measure_objects(fernery_handle object_segmenter, const void* pixels,
                                                   int64_t bytes, const fernery_layout* layout,
                                                   const int32_t* numbers, int64_t length, double* means,
                                                   int64_t means_capacity, fernery_measures* measures,
                                                   int64_t measures_capacity, int64_t* count);

// Detecting and inspecting

typedef struct fernery_detection {
  int32_t label;
  float score;               ///< from 0 to 1
  fernery_box box;           ///< upright, and inside the image
  fernery_point corners[4];  ///< clockwise; those of `box` unless the model finds objects at any angle
  float angle;               ///< of the first side, in degrees clockwise from +x
} fernery_detection;

/// The objects that score at least the threshold, best first.
FERNERY_API fernery_status fernery_detect(fernery_handle detector, const void* pixels, int64_t bytes,
                                          const fernery_layout* layout, float threshold,
                                          fernery_detection* detections, int64_t capacity, int64_t* count);

typedef struct fernery_inspection {
  float score;        ///< a typical good part scores 1, and higher is worse
  int32_t defective;  ///< 1 if the score is above the threshold, or else 0
} fernery_inspection;

/// `map` gets height x width scores, and `boxes` the defects, worst first. It is quickest with `answer`
/// alone.
FERNERY_API fernery_status fernery_inspect(fernery_handle inspector, const void* pixels, int64_t bytes,
                                           const fernery_layout* layout, float threshold,
                                           fernery_inspection* answer, float* map, int64_t map_capacity,
                                           fernery_box* boxes, int64_t boxes_capacity, int64_t* count);

// Locating and tracking

/// Pixel centres are whole numbers here, as in OpenCV.
typedef struct fernery_pose {
  double homography[9];      ///< from reference to image, row by row
  fernery_point corners[4];  ///< where the reference's fall, clockwise from its top left
  fernery_point centre;      ///< where its middle falls
  float angle, scale;        ///< there; degrees clockwise
  float score;               ///< the share of the reference that matched
  int32_t inliers;
} fernery_pose;

/// One copy of the target, so `count` is 0 or 1.
FERNERY_API fernery_status fernery_locate(fernery_handle planar_target, const void* pixels, int64_t bytes,
                                          const fernery_layout* layout, fernery_pose* pose, int64_t* count);
/// Every copy, best first.
FERNERY_API fernery_status fernery_locate_all(fernery_handle planar_target, const void* pixels, int64_t bytes,
                                              const fernery_layout* layout, fernery_pose* poses,
                                              int64_t capacity, int64_t* count);

typedef struct fernery_sighting {
  int32_t found;  ///< 1, or 0 while the target is lost; the rest is then 0 too
  float confidence;
  fernery_box box;  ///< may reach past the frame's edge
} fernery_sighting;

/// Makes a tracker of what is in the box. It is lost below one confidence, and found again above the other;
/// either may be FERNERY_DEFAULT. If it fails, the handle is 0.
FERNERY_API fernery_status fernery_start_tracking(const void* pixels, int64_t bytes,
                                                  const fernery_layout* layout, const fernery_box* box,
                                                  float lost_below, float found_above,
                                                  fernery_handle* tracker);
/// Follows it into the next frame, which must have the size and type of the first.
FERNERY_API fernery_status fernery_track(fernery_handle tracker, const void* pixels, int64_t bytes,
                                         const fernery_layout* layout, fernery_sighting* sighting);

// NOLINTEND(modernize-use-using)
#ifdef __cplusplus
}
#endif

#endif
