#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>

namespace freshet::monitor {

inline constexpr std::size_t kLongestRequest = std::size_t{64} << 10U;

/// A GET or a HEAD.
struct HttpRequest {
  std::string host;           ///< The header.
  bool is_from_page = false;  ///< It has `X-Freshet: page`, which a browser lets no other site send.
  std::string path;
  std::multimap<std::string, std::string> query;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  /// If there is one, it gives the response instead. It runs on another thread, and may wait for a few seconds.
  std::function<HttpResponse(const std::stop_token&)> later;
  bool is_slow = false;  ///< Its `later` has threads apart, so that the others do not wait for it.
  bool is_head = false;  ///< Of a request for only that.
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

/// The response to a request's `head`. One that is malformed or cut short gets an error status, as does any method that
/// could change something. Neither this nor the result's `later` throws.
HttpResponse handle_request(std::string_view head, const HttpHandler& handler);

/// They say that the connection will close.
std::string response_bytes(const HttpResponse& response);

}  // namespace freshet::monitor
