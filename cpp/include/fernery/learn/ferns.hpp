// Random ferns (Özuysal, Fua and Lepetit, 2007) over any test source. A fern is a fixed list of tests whose
// outcomes are the bits of a code, and the code indexes a table.
#pragma once

#include "fernery/core/threads.hpp"
#include "fernery/learn/posteriors.hpp"

namespace fernery {

constexpr int kMaxFerns = 65536;
constexpr int kMaxFernBits = 24;

struct FernSettings {
  int ferns = 300;
  int bits = 8;
  int candidates = 10;  ///< each bit is the best of this many tests; 1 gives random tests
  /// Whether a candidate is judged by what it adds to the fern's earlier bits, or on its own.
  bool conditional = false;
  Criterion criterion = Criterion::entropy;
  Thresholds thresholds = Thresholds::between;  ///< `best` judges each threshold on its own
  double sample_share = 1;  ///< the share of each class, rounded up, on which a fern chooses its tests
  uint64_t seed = 0;

  void check() const;
};

/// Test number fern × bits + b gives bit b, of value 1 << b, where its response exceeds its threshold.
class FernTests {
 public:
  FernTests() = default;
  FernTests(int ferns, int bits, int test_words, Span<const TestWord> tests, Span<const float> thresholds);
  /// The task must check tests().
  FernTests(const Archive& archive, int test_words);
  Archive archive() const;

  static FernTests choose(const TestSource& source, const Labels& labels, const FernSettings& settings,
                          const Execution& execution = {});
  /// Random tests with thresholds of 0, which need no examples, given draw(Random&) -> Test.
  template <class Draw>
  static FernTests random(int ferns, int bits, uint64_t seed, const Draw& draw) {
    FernSettings{ferns, bits}.check();
    constexpr int kWords = kWordsIn<std::invoke_result_t<Draw, Random&>>;
    const size_t count = static_cast<size_t>(ferns) * bits;
    std::vector<TestWord> tests(count * kWords);
    Random stream(seed);
    for (size_t i = 0; i < count; ++i) {
      const auto test = draw(stream);
      std::memcpy(&tests[i * kWords], &test, sizeof test);
    }
    return {ferns, bits, kWords, tests, std::vector<float>(count)};
  }

  int ferns() const { return ferns_; }
  int bits() const { return bits_; }
  int test_words() const { return test_words_; }
  Span<const TestWord> tests() const { return tests_; }
  Span<const float> thresholds() const { return thresholds_; }
  const TestWord* test(size_t number) const { return &tests_[number * test_words_]; }

  /// One example's code, given respond(const TestWord*) -> a number.
  template <class Respond>
  uint32_t code(int fern, const Respond& respond) const {
    uint32_t code = 0;
    for (int first = fern * bits_, number = first + bits_ - 1; number >= first; --number)
      code += code + static_cast<uint32_t>(respond(test(number)) > thresholds_[number]);
    return code;
  }
  /// codes[i] = the code of examples[i], which are distinct and ascending.
  void codes(int fern, const TestSource& source, const Buffer<uint32_t>& examples, uint32_t* codes) const;
  /// examples × ferns codes.
  Buffer<uint32_t> all_codes(const TestSource& source, const Execution& execution = {}) const;

 private:
  int ferns_ = 0, bits_ = 0, test_words_ = 0;
  Buffer<TestWord> tests_;
  Buffer<float> thresholds_;
};

/// Ferns with averaged posteriors, trained in one go. Only the codes that occurred have a leaf, so long ferns
/// stay small. For the Bayes product or learning online, use FernTests with FernCounts.
class Ferns {
 public:
  Ferns() = default;
  /// Fills the leaves from examples × ferns codes.
  Ferns(FernTests tests, Span<const uint32_t> codes, const Labels& labels, const Execution& execution = {});
  /// The task must check tests().tests().
  Ferns(const Archive& archive, int test_words);
  /// The archive holds the tests' own arrays too.
  Archive archive() const;

  static Ferns grow(const TestSource& source, const Labels& labels, const FernSettings& settings,
                    const Execution& execution = {});

  int classes() const { return posteriors_.classes(); }
  const FernTests& tests() const { return tests_; }
  const Posteriors& posteriors() const { return posteriors_; }

  /// The leaf of a code, or -1 if no example had it.
  int64_t leaf(int fern, uint32_t code) const;
  /// From a code for each fern, the mean posterior over the ferns that have seen theirs.
  void average(const uint32_t* codes, float* posterior) const;
  /// One example's averaged posterior, given respond(const TestWord*) -> a number.
  template <class Respond>
  void predict(const Respond& respond, float* posterior) const {
    std::vector<uint32_t> codes(tests_.ferns());
    for (int fern = 0; fern < tests_.ferns(); ++fern) codes[fern] = tests_.code(fern, respond);
    average(codes.data(), posterior);
  }

 private:
  void index_leaves();

  FernTests tests_;
  Posteriors posteriors_;
  std::vector<uint32_t> first_leaves_;  // of each fern, and one past the last
  std::vector<uint32_t> codes_;         // of each leaf, ascending within a fern
  int bucket_bits_ = 0;
  std::vector<uint32_t> buckets_;  // the first leaf for each fern and value of a code's top bits
};

}  // namespace fernery
