// A closer look at a scan's survivors: small networks name each one's class, or none, and correct its box.
#pragma once

#include "fernery/core/threads.hpp"
#include "learn/conv_net.hpp"
#include "tasks/detect/pyramid.hpp"

namespace fernery::detection {

/// A box and its surroundings, stretched to side × side × (colours + kSizeChannels) bytes. The last two hold
/// 16 log2 of the box's width and height, which stretching would lose.
void cut_patch(const Source& source, int colours, const TurnedBox& place, int side, uint8_t* bytes);
constexpr int kSizeChannels = 2;

/// The box whose centre is moved by changes[0] and [1] of its sides, along them, whose sides grow by
/// exp(changes[2]) and exp(changes[3]), and which turns by changes[4] radians if it may.
TurnedBox changed(const TurnedBox& place, const float* changes, bool turns);
constexpr int kBoxChanges = 5;

/// Two networks look in turn. The second sees only what the first finds promising, in the box that the first
/// gave, and their logits are averaged.
class Verifier {
 public:
  struct Verdict {
    TurnedBox place;
    bool turns = false;  ///< whether its angle may change
    int label = 0;
    float log_odds = 0;  ///< of that class, against the others and the background
  };

  Verifier(const Archive& archive, int colours, int classes);

  /// Corrects each verdict's place, and fills in the rest.
  void judge(const Source& source, std::vector<Verdict>& verdicts, const Execution& execution) const;

 private:
  void decide(const float* logits, Verdict& verdict) const;

  // Their outputs are the changes, then a logit for the background and one for each class.
  std::array<ConvNet, 2> nets_;
  int classes_;
};

}  // namespace fernery::detection
