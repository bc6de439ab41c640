#include "mysql/replication/binlog/compression.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "mysql/replication/binlog/bytes.h"

namespace freshet::mysql::binlog {
namespace {

[[noreturn]] void throw_bad_compression() {
  throw FormatError("compressed bytes in the binlog are corrupt or too large");
}

/// A byte whose low three bits count the bytes of the original size, that size, and a deflate stream.
std::string inflate_sized(std::string_view bytes, bool wrapped, std::size_t most) {
  constexpr std::size_t kBestRatio = 1032;  // That deflate can reach.
  Bytes fields(bytes);
  const unsigned header = fields.byte();
  const std::uint64_t size = big_endian(fields.take(header & 7U));
  const std::string_view packed = fields.rest();
  if (header >> 4U != 8 || size > most || size > kBestRatio * packed.size()) throw_bad_compression();

  std::string plain(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_out = static_cast<uInt>(size)};
  if (inflateInit2(&stream, wrapped ? MAX_WBITS : -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (status != Z_STREAM_END || stream.avail_out != 0) throw_bad_compression();
  return plain;
}

}  // namespace

std::string inflate_event_part(std::string_view bytes, std::size_t most) {
  return inflate_sized(bytes, true, most);
}

std::string inflate_column(std::string_view bytes, std::size_t most) {
  if (bytes.empty()) return {};
  if (bytes.front() == 0) return std::string(bytes.substr(1));
  return inflate_sized(bytes, (bytes.front() & 8) == 0, most);
}

Payload::Payload(std::string_view body, std::size_t most) : context_(nullptr, ZSTD_freeDCtx), most_(most) {
  constexpr std::uint64_t kMethodField = 2;
  constexpr std::uint64_t kZstd = 0;
  constexpr std::uint64_t kStored = 255;
  Bytes fields(body);
  std::uint64_t method = kStored;
  for (std::uint64_t field = fields.packed(); field != 0; field = fields.packed()) {
    Bytes value(fields.packed_string());
    if (field == kMethodField) method = value.packed();
  }
  packed_ = fields.rest();
  if (method == kStored) return;
  if (method != kZstd) throw FormatError("a transaction in the binlog is compressed in an unknown way");
  context_.reset(ZSTD_createDCtx());
  if (!context_) throw std::bad_alloc();
}

std::optional<Event> Payload::next() {
  event_.clear();
  fill(kHeaderSize);
  if (event_.empty() && !in_frame_) return std::nullopt;
  const std::size_t size = Event::parse(event_).size;
  if (size > most_) throw_bad_compression();
  fill(size);
  if (event_.size() != size) throw_bad_compression();
  return Event::parse(event_);
}

void Payload::fill(std::size_t size) {
  // In steps, so that memory goes by what there is and not by what a header claims.
  constexpr std::size_t kStep = std::size_t{64} << 10;
  while (event_.size() < size && (in_frame_ || !packed_.empty())) {
    const std::size_t had = event_.size();
    const std::size_t wanted = std::min(size - had, kStep);
    if (!context_) {
      event_ += packed_.substr(0, wanted);
      packed_.remove_prefix(event_.size() - had);
      continue;
    }
    event_.resize(had + wanted);
    ZSTD_inBuffer in{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer out{event_.data(), event_.size(), had};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0 || (status != 0 && in.pos == 0 && out.pos == had)) throw_bad_compression();
    in_frame_ = status != 0;
    event_.resize(out.pos);
    packed_.remove_prefix(in.pos);
  }
}

}  // namespace freshet::mysql::binlog
