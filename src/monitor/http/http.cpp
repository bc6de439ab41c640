#include "monitor/http/http.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/url.hpp>
#include <sstream>

#include "base/error.h"
#include "base/log.h"

namespace freshet::monitor {
namespace {

namespace http = boost::beast::http;
namespace urls = boost::urls;

// Keys and names are users' text. Should the page ever take one for markup, it could neither run nor send anything.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

HttpResponse or_failure(const std::function<HttpResponse()>& respond) try { return respond(); } catch (const Stopped&) {
  return {503, "Freshet is stopping.\n"};
} catch (const std::exception& error) {
  log::warning("cannot answer an HTTP request: {}", error.what());
  return {500, "See the log of `freshet run`.\n"};
}

HttpResponse handle_safely(const HttpHandler& handler, const http::request_header<>& head) {
  if (head.method() != http::verb::get && head.method() != http::verb::head) {
    return {405, "This server is read-only: use GET.\n"};
  }
  if (!urls::make_pct_string_view(head.target())) return {400, "Write a % in the URL as %25.\n"};
  // It is not parsed as a whole, which would refuse a key's braces: browsers and curl send those as they are.
  const std::string_view target = head.target();
  const std::size_t mark = std::min(target.find('?'), target.size());
  return or_failure([&] {
    HttpRequest request{head[http::field::host], head["X-Freshet"] == "page",
                        urls::pct_string_view(target.substr(0, mark)).decode()};
    urls::url url;
    if (mark < target.size()) url.set_encoded_query(target.substr(mark + 1));
    for (const urls::param& param : url.params(urls::encoding_opts(/*space_as_plus_=*/true)))
      request.query.emplace(param.key, param.value);
    return handler(request);
  });
}

}  // namespace

HttpResponse handle_request(std::string_view head, const HttpHandler& handler) {
  if (head.find("\r\n\r\n") == std::string_view::npos) return {431, "A request may have 64 KB.\n"};
  http::request_parser<http::empty_body> parser;
  parser.header_limit(kLongestRequest);
  parser.body_limit(UINT64_MAX);  // No body is read.
  boost::system::error_code malformed;
  parser.put(boost::asio::buffer(head), malformed);
  HttpResponse answer = malformed ? HttpResponse{400} : handle_safely(handler, parser.get());
  answer.is_head = parser.get().method() == http::verb::head;
  if (!answer.later) return answer;
  answer.later = [later = std::move(answer.later), is_head = answer.is_head](const std::stop_token& stop) {
    HttpResponse response = or_failure([&] { return later(stop); });
    response.is_head = is_head;
    return response;
  };
  return answer;
}

std::string response_bytes(const HttpResponse& response) {
  http::response_header<> header;
  header.result(static_cast<unsigned>(response.status));
  header.set("Allow", "GET, HEAD");
  header.set("Cache-Control", "no-store");
  header.set("Connection", "close");
  header.set("Content-Length", std::to_string(response.body.size()));
  header.set("Content-Security-Policy", kContentPolicy);
  header.set("Content-Type", response.type);
  header.set("Cross-Origin-Resource-Policy", "same-origin");
  header.set("X-Content-Type-Options", "nosniff");
  std::ostringstream bytes;
  bytes << header;
  if (!response.is_head) bytes << response.body;
  return std::move(bytes).str();
}

}  // namespace freshet::monitor
