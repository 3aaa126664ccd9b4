// Judgements as the oracle's answers, with their reasons in words.
#pragma once

#include <functional>

#include <stridewise/algebra/questions.hpp>
#include <stridewise/api/layout_json.hpp>

namespace stridewise::api {

/// Why there is no view at these sizes.
using Reason = std::function<std::string(const Bindings& sizes)>;

/// `verdict` and `condition`. An `unknown` answer has a `reason`, and what is known under `holds_when`.
Json verdict_json(const Judgement& judgement, const Facts& facts);
/// With a `witness` where the answer can be no.
Json judgement_json(const Judgement& judgement, const Facts& facts, const Reason& reason);
/// With `cases` where there can be a view.
Json view_json(const ViewJudgement& view, const Facts& facts, const Reason& reason);

std::string why_no_reshape(const Layout<Size>& from, const Shape<Size>& shape, const Bindings& sizes);
std::string why_no_composition(std::span<const Layout<Size>> outers, const Layout<Size>& inner, const Bindings& sizes);

/// The oracle's layout ops.
Json answer_reshape(const Json& request);
Json answer_collapse(const Json& request);
Json answer_compose(const Json& request);
Json answer_overlap(const Json& request);
Json answer_equal(const Json& request);
Json answer_dense(const Json& request);
Json answer_in_bounds(const Json& request);
Json answer_aligned(const Json& request);
Json answer_describe(const Json& request);
Json answer_inverse(const Json& request);
Json answer_complement(const Json& request);
Json answer_divide(const Json& request);
Json answer_product(const Json& request);
Json answer_holds(const Json& request);
Json answer_view(const Json& request);

/// What `describe` and `overlap` answer, for a layout that is already read.
Json description_json(const Layout<Size>& layout, const Facts& facts);
Json overlap_json(const Layout<Size>& layout, const std::optional<Layout<Size>>& other, const Facts& facts);

}  // namespace stridewise::api
