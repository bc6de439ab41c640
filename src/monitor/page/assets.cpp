#include "monitor/page/assets.h"

#include <map>

#include "monitor/page/page.css.h"
#include "monitor/page/page.html.h"
#include "monitor/page/page.js.h"

namespace freshet::monitor {

std::optional<HttpResponse> page_asset(std::string_view path) {
  static const std::map<std::string_view, std::string_view> files{
      {"/", embedded::page_html},
      {"/page/page.css", embedded::page_css},
      {"/page/page.js", embedded::page_js},
  };
  const auto file = files.find(path);
  if (file == files.end()) return std::nullopt;
  const std::string type = path == "/" ? "html" : path.ends_with(".css") ? "css" : "javascript";
  return HttpResponse{.body = std::string(file->second), .type = "text/" + type + "; charset=utf-8"};
}

}  // namespace freshet::monitor
