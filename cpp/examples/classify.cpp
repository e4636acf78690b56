// Classifies images with a model that Python trained.
//   classify MODEL.fern IMAGE.ppm...
// Prints a line for each image: its label, that label's probability, the box, and its familiarity.
#include <iostream>

#include "pnm.hpp"

int main(int argc, char** argv) try {
  fernery::require(argc >= 3, "usage: classify MODEL.fern IMAGE.ppm...");
  const auto model = fernery::Classifier::load(argv[1]);
  for (int i = 2; i < argc; ++i) {
    const fernery::Assessment answer = model.assess(read_pnm(argv[i]).view());
    const fernery::Box& box = answer.box;
    std::cout << model.classes()[answer.label] << '\t' << answer.probabilities[answer.label] << '\t' << box.x0
              << '\t' << box.y0 << '\t' << box.x1 << '\t' << box.y1 << '\t' << answer.familiarity << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
