#include "mysql/client/url.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <map>
#include <vector>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"
#include "mysql/schema/table_name.h"

namespace freshet::mysql {
namespace {

void require_of_url(bool holds, std::string_view problem) {
  if (holds) return;
  throw ConfigError(
      fmt::format("the database URL {}. Write mysql://user:password@host:3306/database, and percent-encode any "
                  "punctuation in the password (@ is %40).",
                  problem));
}

Url::Tls parse_tls_mode(std::string_view text) {
  const std::vector<std::string> modes{"disabled", "preferred", "required", "verify_identity"};
  const auto found = std::ranges::find(modes, folded(text));
  if (found == modes.end()) {
    throw ConfigError(fmt::format("the database URL's ssl-mode is unknown. Use one of {}.", join(modes, ", ")));
  }
  return static_cast<Url::Tls>(found - modes.begin());
}

void read_url_options(const boost::urls::url_view& view, Url& url) {
  std::string mode;
  const std::map<std::string, std::string*> options{{"socket", &url.socket},
                                                    {"ssl-ca", &url.ca_file},
                                                    {"ssl-cert", &url.certificate_file},
                                                    {"ssl-key", &url.key_file},
                                                    {"ssl-mode", &mode}};
  for (const auto& option : view.encoded_params()) {
    if (option.key.empty() && !option.has_value) continue;
    const auto known = options.find(option.key.decode());
    if (known == options.end()) {
      // Its name is not repeated: after a stray ? it is a part of the password.
      throw ConfigError(
          "the database URL has an unknown option. There are ssl-mode, ssl-ca, ssl-cert, ssl-key and socket.");
    }
    *known->second = option.value.decode();
  }
  if (!url.ca_file.empty()) url.tls = Url::Tls::verify_identity;
  if (!mode.empty()) url.tls = parse_tls_mode(mode);
  if (!url.ca_file.empty() && url.tls != Url::Tls::verify_identity) {
    throw ConfigError(
        "the database URL has an ssl-ca that its ssl-mode would not use. Write ssl-mode=verify_identity.");
  }
}

Url parse_with_one_host(std::string_view text) {
  const auto view = boost::urls::parse_uri(text);
  require_of_url(view.has_value() && !view->has_fragment() && text.find("%00") == std::string_view::npos &&
                     !view->encoded_path().contains('@'),
                 "is malformed");
  Url url{.host = view->host_address(), .user = view->user(), .password = view->password()};
  if (!view->port().empty()) url.port = parse_integer<std::uint16_t>(view->port()).value_or(0);
  const std::string path = view->path();
  url.database = path.substr(std::min<std::size_t>(1, path.size()));
  read_url_options(*view, url);
  require_of_url(url.port != 0, "has a port that is not between 1 and 65535");
  require_of_url(!url.host.empty() || !url.socket.empty(), "has no host");
  require_of_url(!url.user.empty(), "has no user");
  require_of_url(!url.database.empty(), "has no database");
  return url;
}

}  // namespace

std::vector<Url> Url::parse(std::string_view text) {
  require_of_url(text.find("://") != std::string_view::npos, "is malformed");
  const std::vector<std::string> singles = for_each_host(text);
  if (singles.size() < 2) return {parse_with_one_host(text)};
  std::vector<Url> urls;
  for (const std::string& single : singles) {
    urls.push_back(parse_with_one_host(single));
    require_of_url(urls.back().socket.empty(), "has both several hosts and a socket");
  }
  return urls;
}

std::string Url::address() const {
  return one_line(socket.empty() ? fmt::format("{}:{}/{}", host, port, database) : socket + "/" + database);
}

}  // namespace freshet::mysql
