// Prints each picture's score, verdict and defects: inspect MODEL PICTURE.ppm...
#include <fernery/tasks/inspector.hpp>
#include <iostream>

#include "pnm.hpp"

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: inspect MODEL PICTURE.ppm...\n";
    return 2;
  }
  try {
    const auto inspector = fernery::Inspector::load(argv[1]);
    for (int i = 2; i < argc; ++i) {
      const fernery::Inspection found = inspector.inspect(read_pnm(argv[i]).view());
      std::cout << found.score << (found.defective ? " defective" : " good");
      for (const fernery::Box& box : found.boxes)
        std::cout << ' ' << box.x0 << ' ' << box.y0 << ' ' << box.x1 << ' ' << box.y1;
      std::cout << '\n';
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
