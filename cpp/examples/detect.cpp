// Prints what a detector finds in each picture: detect MODEL PICTURE.ppm...
#include <fernery/tasks/detector.hpp>
#include <iostream>

#include "pnm.hpp"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: detect MODEL PICTURE.ppm...\n";
    return 2;
  }
  try {
    const auto detector = fernery::Detector::load(argv[1]);
    for (int i = 2; i < argc; ++i) {
      for (const fernery::Detection& found : detector.detect(read_pnm(argv[i]).view())) {
        const fernery::Box& box = found.box;
        std::cout << detector.classes()[found.label] << ' ' << box.x0 << ' ' << box.y0 << ' ' << box.x1 << ' '
                  << box.y1 << ' ' << found.score;
        if (detector.any_angle()) {
          std::cout << ' ' << found.angle;
          for (const auto& [x, y] : found.corners) std::cout << ' ' << x << ' ' << y;
        }
        std::cout << '\n';
      }
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
