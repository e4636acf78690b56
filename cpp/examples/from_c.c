// Classifies a picture through the C interface. The picture is raw 8-bit RGB, as a camera's driver hands it
// over:
//   from_c MODEL.fern PIXELS.rgb WIDTH HEIGHT
#include <fernery/fernery.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** arguments) {
  static uint8_t pixels[64 << 20];
  FILE* file = count == 5 ? fopen(arguments[2], "rb") : NULL;
  if (file == NULL) {
    fputs("usage: from_c MODEL.fern PIXELS.rgb WIDTH HEIGHT\n", stderr);
    return 1;
  }
  const int64_t bytes = (int64_t)fread(pixels, 1, sizeof pixels, file);
  fclose(file);
  const fernery_layout layout = {.type = FERNERY_UINT8,
                                 .width = strtol(arguments[3], NULL, 10),
                                 .height = strtol(arguments[4], NULL, 10),
                                 .channels = 3};

  fernery_handle model;
  fernery_classification answer;
  char name[256];
  const int failed = fernery_load(arguments[1], &model) ||
                     fernery_classify(model, pixels, bytes, &layout, &answer, NULL, 0) ||
                     fernery_class_name(model, answer.label, name, sizeof name, NULL);
  if (failed) {
    fprintf(stderr, "%s\n", fernery_message());
  } else {
    printf("%s %.3f\n", name, answer.probability);
  }
  fernery_free(model);
  return failed;
}
