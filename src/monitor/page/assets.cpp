#include "monitor/page/assets.h"

#include <map>

#include "monitor/page/charts.js.h"
#include "monitor/page/dom.js.h"
#include "monitor/page/events.js.h"
#include "monitor/page/explanation.js.h"
#include "monitor/page/health.js.h"
#include "monitor/page/page.css.h"
#include "monitor/page/page.html.h"
#include "monitor/page/page.js.h"
#include "monitor/page/requests.js.h"
#include "monitor/page/tables.js.h"
#include "monitor/page/text.js.h"
#include "monitor/page/tiles.js.h"

namespace freshet::monitor {

std::optional<HttpResponse> page_asset(std::string_view path) {
  static const std::map<std::string_view, std::string_view> files{
      {"/", embedded::page_html},
      {"/page/charts.js", embedded::charts_js},
      {"/page/dom.js", embedded::dom_js},
      {"/page/events.js", embedded::events_js},
      {"/page/explanation.js", embedded::explanation_js},
      {"/page/health.js", embedded::health_js},
      {"/page/page.css", embedded::page_css},
      {"/page/page.js", embedded::page_js},
      {"/page/requests.js", embedded::requests_js},
      {"/page/tables.js", embedded::tables_js},
      {"/page/text.js", embedded::text_js},
      {"/page/tiles.js", embedded::tiles_js},
  };
  const auto file = files.find(path);
  if (file == files.end()) return std::nullopt;
  const std::string type = path == "/" ? "html" : path.ends_with(".css") ? "css" : "javascript";
  return HttpResponse{.body = std::string(file->second), .type = "text/" + type + "; charset=utf-8"};
}

}  // namespace freshet::monitor
