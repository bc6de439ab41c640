#include <cstddef>
#include <cstdint>

#include "support/mysql/binlog_bytes.h"

// The input is read as a recording of a whole log, and then as one event off the wire. Both may be refused.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto accepts = [](const auto& decode) {
    try {
      decode();
      return true;
    } catch (const freshet::FormatError&) {
      return false;
    }
  };
  accepts([input] { freshet::support::decode_recording(input); });
  accepts([input] { freshet::mysql::binlog::EventFrames().read(input); });
  return 0;
}
