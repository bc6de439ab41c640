#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace freshet::monitor {

/// A GET or a HEAD.
struct HttpRequest {
  std::string host;  ///< The header.
  std::string path;
  std::multimap<std::string, std::string> query;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

/// The bytes of the response to a request's `head`. It says that the connection will close. A head that is malformed or
/// cut short gets an error status, as does any method that could change something.
std::string http_response(std::string_view head, const HttpHandler& handler);

}  // namespace freshet::monitor
