#include "redis/endpoint.h"

#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "base/error.h"
#include "base/text.h"

namespace freshet::redis {
namespace {

[[noreturn]] void refuse_redis_url(std::string_view problem) {
  throw ConfigError(
      fmt::format("the Redis URL {}. Write redis://[[user]:password@]host[:port][/database], and percent-encode any "
                  "punctuation in the password (@ is %40).",
                  problem));
}

void check_redis_scheme(std::string_view url) {
  for (const std::string_view scheme : {"rediss://", "redis+cluster://", "redis+sentinel://"}) {
    if (url.starts_with(scheme)) {
      throw ConfigError(fmt::format("{} is not supported by this version. Use redis:// and a single server.", scheme));
    }
  }
  if (!url.starts_with("redis://")) refuse_redis_url("does not begin with redis://");
}

}  // namespace

Endpoint Endpoint::parse(std::string_view url) {
  url = trim(url);
  check_redis_scheme(url);
  const auto parsed = boost::urls::parse_uri(url);
  // Boost 1.81 reads stray text after the host or port as a path with no slash.
  if (!parsed || !(parsed->encoded_path().empty() || parsed->is_path_absolute())) refuse_redis_url("is malformed");
  if (parsed->has_query() || parsed->has_fragment()) refuse_redis_url("has a ? or a #, but takes no options");
  // Clients disagree on whether a lone word before the @ is the user or the password.
  if (parsed->has_userinfo() && !parsed->has_password()) refuse_redis_url("has no colon before its password");

  Endpoint endpoint{.host = parsed->host_address(), .user = parsed->user(), .password = parsed->password()};
  if (endpoint.host.empty()) refuse_redis_url("has no host");
  if (!parsed->port().empty()) {
    endpoint.port = parse_integer<std::uint16_t>(parsed->port()).value_or(0);
    if (endpoint.port == 0) refuse_redis_url("has a port that is not between 1 and 65535");
  }
  if (const std::string path = parsed->path(); path.size() > 1) {
    endpoint.database = parse_integer<int>(std::string_view(path).substr(1)).value_or(-1);
    if (endpoint.database < 0) refuse_redis_url("has a database that is not a number from 0 up");
  }
  return endpoint;
}

std::string Endpoint::address() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("{}:{}/{}", is_ipv6 ? fmt::format("[{}]", host) : host, port, database);
}

}  // namespace freshet::redis
