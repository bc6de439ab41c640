#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "redis/resp/resp.h"
#include "support/gateway/request_bytes.h"

// The input is what a client sends. However it is cut, it must give the same requests. They must be within the limit,
// and come out the same again once they have been written for Redis. The short way for a GET must agree.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using freshet::support::parse_in_pieces;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const freshet::support::ParsedRequests whole = parse_in_pieces(input, size + 1);
  freshet::redis::Pipeline forwarded;
  for (const freshet::redis::Request& request : whole.requests) {
    if (request.empty() || freshet::redis::size_of(request) > freshet::support::kLargestTestRequest) std::abort();
    forwarded.add_all(request);
  }
  if (parse_in_pieces(input, 1 + size % 7) != whole) std::abort();
  if (parse_in_pieces(forwarded.bytes(), SIZE_MAX / 2).requests != whole.requests) std::abort();
  if (!freshet::support::peeking_agrees(input)) std::abort();
  return 0;
}
