#include "gateway/cluster/client_scripts.h"

#include <openssl/sha.h>

#include <array>

#include "base/text.h"
#include "gateway/cluster/cluster_commands.h"

namespace freshet::gateway {
namespace {

std::string sha_of_script(std::string_view body) {
  std::array<char, SHA_DIGEST_LENGTH> sha{};
  SHA1(reinterpret_cast<const unsigned char*>(body.data()), body.size(), reinterpret_cast<unsigned char*>(sha.data()));
  return upper_case(hex({sha.data(), sha.size()}));
}

}  // namespace

std::optional<redis::Request> ClientScripts::see(const redis::Request& request, const redis::Host& host) {
  constexpr std::size_t kOverhead = 256;
  if (is_one_of(request, {"SCRIPT FLUSH"})) *this = {};
  if (request.size() < 3) return std::nullopt;
  if (is_one_of(request, {"EVAL"}) && bytes_ + request[1].size() < kMostBytes) {
    const auto [script, is_new] = by_sha_.try_emplace(sha_of_script(request[1]), Script{request[1]});
    if (is_new) bytes_ += request[1].size() + kOverhead;
    script->second.loaded.insert(host);
  }
  if (!is_one_of(request, {"EVALSHA"})) return std::nullopt;
  const auto script = by_sha_.find(upper_case(request[1]));
  if (script == by_sha_.end() || !script->second.loaded.insert(host).second) return std::nullopt;
  redis::Request whole = request;
  whole[0] = "EVAL";
  whole[1] = script->second.body;
  return whole;
}

}  // namespace freshet::gateway
