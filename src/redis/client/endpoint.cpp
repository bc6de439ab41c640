#include "redis/client/endpoint.h"

#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <map>
#include <vector>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"
#include "net/tls.h"
#include "redis/client/topology.h"

namespace freshet::redis {
namespace {

struct Scheme {
  std::string_view suffix;  ///< After "redis" or "rediss".
  std::string_view form;
  std::uint16_t port = 6379;
};

constexpr Scheme kOneServer{"://", "host[:port][/database]"};
constexpr Scheme kCluster{"+cluster://", "host[:port],host[:port]"};
constexpr Scheme kSentinel{"+sentinel://", "host[:port],host[:port]/name[/database]", 26379};

class UrlReader {
 public:
  explicit UrlReader(std::string_view url) : secure_(url.starts_with("rediss")) {
    for (const Scheme* scheme : {&kOneServer, &kCluster, &kSentinel}) {
      const std::string prefix = fmt::format("{}{}", secure_ ? "rediss" : "redis", scheme->suffix);
      if (!url.starts_with(prefix)) continue;
      scheme_ = scheme;
      rest_ = url.substr(prefix.size());
      return;
    }
    refuse("does not begin with redis://, redis+cluster:// or redis+sentinel://, or the same with rediss for TLS");
  }

  Endpoint read() {
    Seeds seeds;
    for (const std::string& url : for_each_host(fmt::format("redis://{}", rest_))) seeds.hosts.push_back(read_one(url));
    if (seeds.hosts.empty()) refuse("has no host");
    endpoint_.host = seeds.hosts.front().name;
    endpoint_.port = seeds.hosts.front().port;

    if (scheme_ == &kSentinel) {
      if (path_.empty() || path_.front().empty()) refuse("does not say which primary to ask the sentinels for");
      seeds.service = path_.front();
      path_.erase(path_.begin());
      seeds.user = take("sentinel_user");
      seeds.password = take("sentinel_password");
    }
    read_database();
    if (secure_) {
      const net::TlsOptions tls{take("tls_ca"), take("tls_certificate"), take("tls_key"), take("tls_server_name")};
      endpoint_.tls = std::make_shared<const net::TlsClient>(tls);
    }
    if (!options_.empty()) {
      refuse(
          "has an option that does not apply. With rediss there are tls_ca, tls_certificate, tls_key and "
          "tls_server_name, and with Sentinel sentinel_user and sentinel_password");
    }
    if (scheme_ != &kOneServer) {
      endpoint_.topology = std::make_shared<Topology>(endpoint_, std::move(seeds));
    } else if (seeds.hosts.size() > 1) {
      refuse("has several hosts, which takes redis+cluster:// or redis+sentinel://");
    }
    return endpoint_;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw ConfigError(
        fmt::format("the Redis URL {}. Write redis{}[[user]:password@]{}, and percent-encode any punctuation in the "
                    "password (@ is %40).",
                    problem, scheme_->suffix, scheme_->form));
  }

  Host read_one(const std::string& url) {
    const auto parsed = boost::urls::parse_uri(url);
    // Boost 1.81 reads stray text after the host or port as a path with no slash.
    if (!parsed || !(parsed->encoded_path().empty() || parsed->is_path_absolute())) refuse("is malformed");
    if (parsed->has_fragment()) refuse("has a #");
    // Clients disagree on whether a lone word before the @ is the user or the password.
    if (parsed->has_userinfo() && !parsed->has_password()) refuse("has no colon before its password");
    endpoint_.user = parsed->user();
    endpoint_.password = parsed->password();
    path_.assign(parsed->segments().begin(), parsed->segments().end());
    for (const auto& option : parsed->encoded_params()) {
      if (!option.key.empty() || option.has_value) options_[option.key.decode()] = option.value.decode();
    }

    Host host{parsed->host_address(), scheme_->port};
    if (host.name.empty()) refuse("has no host");
    if (!parsed->port().empty()) host.port = parse_integer<std::uint16_t>(parsed->port()).value_or(0);
    if (host.port == 0) refuse("has a port that is not between 1 and 65535");
    return host;
  }

  void read_database() {
    if (path_.empty() || path_ == std::vector<std::string>{""}) return;
    endpoint_.database = path_.size() > 1 ? -1 : parse_integer<int>(path_.front()).value_or(-1);
    if (endpoint_.database < 0) refuse("has a database that is not a number from 0 up");
    if (endpoint_.database != 0 && scheme_ == &kCluster) refuse("has a database, but Freshet uses a cluster's first");
  }

  std::string take(const std::string& option) {
    const auto taken = options_.extract(option);
    return taken ? taken.mapped() : "";
  }

  bool secure_;
  const Scheme* scheme_ = &kOneServer;
  std::string_view rest_;
  Endpoint endpoint_;
  std::vector<std::string> path_;
  std::map<std::string, std::string> options_;
};

}  // namespace

std::string Host::text() const {
  return name.find(':') == std::string::npos ? fmt::format("{}:{}", name, port) : fmt::format("[{}]:{}", name, port);
}

Endpoint Endpoint::parse(std::string_view url) {
  return UrlReader(trim(url)).read();
}

bool Endpoint::is_cluster() const {
  return topology && topology->is_cluster();
}

Endpoint Endpoint::at(const Host& server) const {
  return {server.name, server.port, user, password, database, tls, no_touch, nullptr, budget};
}

std::string Endpoint::address() const {
  return fmt::format("{}/{}", topology ? topology->address() : Host{host, port}.text(), database);
}

}  // namespace freshet::redis
