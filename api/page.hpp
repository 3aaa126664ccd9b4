// A verdict as one HTML page that needs no other file.
#pragma once

#include <stridewise/api/report.hpp>
#include <stridewise/verifier/refutation/findings.hpp>

namespace stridewise::api {

/// The nodes near the first that differs, for the page to draw. A report holds them as "around".
Json neighbourhood(const Site& site);

/// `report` is that of `verify`, or a step of `trace`.
std::string page_of(const Json& report, const std::string& before, const std::string& after);

/// Writes the page into the request's "report" file, if it names one, and takes "around" out of the report.
void save_page(Json& report, const Json& request, const std::string& before, const std::string& after);

}  // namespace stridewise::api
