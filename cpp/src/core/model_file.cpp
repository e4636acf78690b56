// An archive as bytes, little-endian:
//
//   "\x89FERN\r\n\x1A"  u32 version  u32 array count  u64 length of the whole file
//   for each array, by name:  u32 name length, name, u32 type, u32 rank, i64 extents, u64 byte count, values
//   u32 CRC-32 (as zlib's) of all that comes before it
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>
#include <thread>

#include "fernery/core/archive.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "values are copied to and from the file as they lie");

namespace fernery {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "\211FERN\r\n\032";
constexpr size_t kLengthOffset = 16, kHeaderBytes = 24, kChecksumBytes = 4;
constexpr uint32_t kMaxRank = 8;

// Table k holds the remainder of each byte followed by k zero bytes, so that eight bytes go in one step.
constexpr auto kRemainders = [] {
  std::array<std::array<uint32_t, 256>, 8> tables = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * 0xEDB88320);
      table[byte] = remainder;
    }
  }
  return tables;
}();

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  size_t left() const { return rest_.size(); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) require_intact(false, "it ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <class T>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  std::string_view rest_;
};

template <class T>
void append_number(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

uint32_t crc32(std::string_view bytes) {
  uint32_t crc = ~0U;
  Reader reader(bytes);
  while (reader.left() >= 8) {
    const uint64_t word = reader.number<uint64_t>() ^ crc;
    crc = 0;
    for (int k = 0; k < 8; ++k) crc ^= kRemainders[7 - k][(word >> (8 * k)) & 0xFF];
  }
  while (reader.left() > 0) crc = (crc >> 8) ^ kRemainders[0][(crc ^ reader.number<uint8_t>()) & 0xFF];
  return ~crc;
}

// Checks what can be checked before the rest is read, and returns the number of arrays.
uint32_t check_header(std::string_view start, uint64_t size) {
  require<ModelError>(start.substr(0, kMagic.size()) == kMagic, "not a fernery model");
  Reader reader(start.substr(kMagic.size()));
  const auto version = reader.number<uint32_t>(), count = reader.number<uint32_t>();
  require<ModelError>(version <= kFormatVersion, "the model has format version ", version,
                      ", newer than this fernery's ", kFormatVersion, "; upgrade fernery to open it");
  require<ModelError>(size <= kMaxModelBytes, "the model has ", size, " bytes; the limit is ",
                      kMaxModelBytes);
  const auto length = reader.number<uint64_t>();
  require_intact(length == size, "it has ", size, " bytes and should have ", length);
  require_intact(version > 0 && size >= kHeaderBytes + kChecksumBytes, "its header is wrong");
  return count;
}

#ifdef _WIN32
std::FILE* create(const fs::path& path) { return _wfopen(path.c_str(), L"wbx"); }
bool reach_disk(std::FILE* file) { return _commit(_fileno(file)) == 0; }

// An open file cannot be replaced, and a virus scanner opens each new one for a moment.
void replace(const fs::path& draft, const fs::path& target, std::error_code& error) {
  for (int tries = 0; tries < 20; ++tries) {
    fs::rename(draft, target, error);
    if (error != std::errc::permission_denied) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}
#else
std::FILE* create(const fs::path& path) { return std::fopen(path.c_str(), "wbx"); }
bool reach_disk(std::FILE* file) { return fsync(fileno(file)) == 0; }

void replace(const fs::path& draft, const fs::path& target, std::error_code& error) {
  if (const fs::file_status old = fs::status(target, error); fs::exists(old))
    fs::permissions(draft, old.permissions(), error);
  fs::rename(draft, target, error);
}
#endif

// Windows' own messages are in a local encoding, where ours are UTF-8.
std::string cause(const std::error_code& error) {
  const std::error_condition portable = error.default_error_condition();
  return portable.category() == std::generic_category() ? portable.message()
                                                        : "system error " + std::to_string(error.value());
}

// Creates a new file and returns once it is on the disk.
std::error_code write_durably(const fs::path& path, const std::string& bytes) {
  std::FILE* file = create(path);
  if (file == nullptr) return {errno, std::generic_category()};
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                       std::fflush(file) == 0 && reach_disk(file);
  int error = written ? 0 : errno;
  if (std::fclose(file) != 0 && written) error = errno;
  return {error, std::generic_category()};
}

}  // namespace

std::string Archive::to_bytes() const {
  std::string bytes(kMagic);
  append_number(bytes, kFormatVersion);
  append_number<uint32_t>(bytes, arrays_.size());
  append_number<uint64_t>(bytes, 0);
  for (const auto& [name, array] : arrays_) {
    require<ModelError>(array->shape.size() <= kMaxRank, name, " has more than ", kMaxRank, " axes");
    append_number<uint32_t>(bytes, name.size());
    bytes += name;
    append_number(bytes, array->type);
    append_number<uint32_t>(bytes, array->shape.size());
    for (const int64_t extent : array->shape) append_number(bytes, extent);
    append_number<uint64_t>(bytes, array->bytes.size());
    bytes.append(reinterpret_cast<const char*>(array->bytes.data()), array->bytes.size());
  }
  const uint64_t length = bytes.size() + kChecksumBytes;
  std::memcpy(&bytes[kLengthOffset], &length, sizeof length);
  check_header(bytes, length);
  append_number(bytes, crc32(bytes));
  return bytes;
}

Archive Archive::from_bytes(std::string_view bytes) {
  const uint32_t count = check_header(bytes, bytes.size());
  const std::string_view body = bytes.substr(0, bytes.size() - kChecksumBytes);
  require_intact(crc32(body) == Reader(bytes.substr(body.size())).number<uint32_t>(),
                 "its checksum is wrong");
  Reader reader(body.substr(kHeaderBytes));
  Archive archive;
  for (uint32_t i = 0; i < count; ++i) {
    const std::string name(reader.take(reader.number<uint32_t>()));
    const auto type = reader.number<uint32_t>(), rank = reader.number<uint32_t>();
    require_intact(rank <= kMaxRank && !archive.contains(name), "an array's header is wrong");
    Shape shape(rank);
    for (int64_t& extent : shape) extent = reader.number<int64_t>();
    const std::string_view values = reader.take(reader.number<uint64_t>());
    archive.put_bytes(name, type, std::move(shape), values.data(), values.size());
  }
  require_intact(reader.left() == 0, "it goes on past its last array");
  return archive;
}

void Archive::save(const fs::path& path) const {
  std::error_code error, ignored;
  // Renaming onto a link would replace the link, and onto a device, the device.
  const fs::path target = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path, ignored) : path;
  const fs::file_status old = fs::status(target, ignored);
  require<ModelError>(!fs::exists(old) || fs::is_regular_file(old), path.u8string(),
                      ": cannot write the model: not a regular file");
  const fs::path draft =
      target.parent_path() / (".fernery-" + std::to_string(std::random_device()()) + ".tmp");
  error = write_durably(draft, to_bytes());
  if (!error) replace(draft, target, error);
  if (error) fs::remove(draft, ignored);
  require<ModelError>(!error, path.u8string(), ": cannot write the model: ", cause(error));
}

Archive Archive::load(const fs::path& path) try {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  require<ModelError>(!error, "cannot read the model: ", cause(error));
  std::ifstream file(path, std::ios::binary);
  const auto read_start = [&](uint64_t count) {
    std::string bytes(count, '\0');
    require<ModelError>(file.seekg(0).read(bytes.data(), count).good(), "cannot read the model");
    return bytes;
  };
  check_header(read_start(std::min<uint64_t>(size, kHeaderBytes)), size);
  return from_bytes(read_start(size));
} catch (const ModelError& error) {
  fail<ModelError>(path.u8string(), ": ", error.what());
}

}  // namespace fernery
