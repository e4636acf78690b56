// Learns a flat object from one picture, saves it, and looks for it in others. With --rigid it is a part
// under a fixed camera, and every copy gets a line of its image's number, x, y and angle:
//   find [--rigid] REFERENCE.ppm MODEL.fern IMAGE.ppm...
#include <fernery/tasks/planar.hpp>
#include <iostream>

#include "pnm.hpp"

int main(int count, char** arguments) try {
  fernery::PlanarSettings settings;
  if (count > 1 && std::string(arguments[1]) == "--rigid") {
    settings.motion = fernery::Motion::rigid;
    --count;
    ++arguments;
  }
  fernery::require(count >= 3, "usage: find [--rigid] REFERENCE.ppm MODEL.fern IMAGE.ppm...");
  const auto target = fernery::PlanarTarget::fit(read_pnm(arguments[1]).view(), settings);
  target.save(arguments[2]);
  for (int i = 3; i < count; ++i) {
    if (settings.motion == fernery::Motion::rigid) {
      for (const fernery::PlanarPose& copy : target.locate_all(read_pnm(arguments[i]).view()))
        std::cout << i - 3 << ' ' << copy.centre.x << ' ' << copy.centre.y << ' ' << copy.angle << '\n';
    } else if (const auto pose = target.locate(read_pnm(arguments[i]).view())) {
      for (const fernery::Point& corner : pose->corners) std::cout << corner.x << ' ' << corner.y << ' ';
      std::cout << '\n';
    } else {
      std::cout << "absent\n";
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
