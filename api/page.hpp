// A verdict as one HTML page that needs no other file.
#pragma once

#include <stridewise/api/report.hpp>
#include <stridewise/verifier/refutation/findings.hpp>

namespace stridewise::api {

/// The nodes near the first that differs, for the page to draw. A report holds them as "around".
Json neighbourhood(const Site& site);

/// The request's "report" file, if it names one. It shows the first refutation, or else the last verdict.
class Page {
 public:
  explicit Page(const Json& request) : file_(request.value("report", "")) {}

  /// `report` is that of `verify`, or a step of `trace`. It loses "around".
  void offer(Report& report, const std::string& before, const std::string& after);
  void save() const;

 private:
  std::string file_;
  std::string text_;
  bool shows_refutation_ = false;
};

}  // namespace stridewise::api
