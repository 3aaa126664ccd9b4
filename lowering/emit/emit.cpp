#include <algorithm>

#include <fmt/format.h>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/emit/dialect.hpp>
#include <stridewise/lowering/emit/emit.hpp>
#include <stridewise/lowering/emit/source.hpp>
#include <stridewise/lowering/labels.hpp>

namespace stridewise::lowering {
namespace {

using Addends = Epilogue<Layout<Size>>;

std::string joined(const std::vector<std::string>& parts) { return fmt::format("{}", fmt::join(parts, ", ")); }
std::string type_name(DType dtype) { return std::string(info(dtype).name); }
std::string enumerator(Activation activation) { return "Activation::" + std::string(name_of(activation)); }
/// The shortest digits that give the same double.
std::string real(double value) { return fmt::format("{:#}", value); }

/// The statements of one case of a stage.
class Steps {
 public:
  Steps(Source& source, const Stage& stage, const PlanOf<Size>& plan, std::size_t inputs)
      : source_(source), contraction_(stage.plan.contraction()), plan_(plan) {
    for (const std::size_t slot : stage.slots)
      buffers_.push_back(slot_name(slot, inputs) + (slot == one_slot || slot >= input_slots + inputs ? ".start" : ""));
    for (const Addend addend : all_addends) addends_[addend] = slot_name(stage.slot_of(addend), inputs);
  }

  void write() {
    for (const auto& [dtype, elements] : plan_.scratch) {
      const std::string name = buffer_name(buffers_.size());
      source_.line(fmt::format("const Buffer<{}> {}(context, {});", type_name(dtype), name, source_.integer(elements)));
      buffers_.push_back(name + ".start");
    }
    const std::vector<std::string> words = describe_steps(contraction_, plan_);
    for (auto said = words.begin(); const StepOf<Size>& step : plan_.steps) {
      source_.comment(*said++);
      const auto* gemm = std::get_if<GemmOf<Size>>(&step);
      gemm != nullptr ? write(*gemm) : write(meaning(step), epilogue_of(step));
    }
  }

 private:
  [[nodiscard]] std::string types(const PointerOf<Size>& from, const PointerOf<Size>& to) const {
    return joined({type_name(buffer_type(contraction_, plan_, from.buffer)),
                   type_name(buffer_type(contraction_, plan_, to.buffer))});
  }

  [[nodiscard]] std::string moved(const std::string& pointer, const Size& offset) const {
    return offset == 0 ? pointer : pointer + " + " + source_.integer(offset);
  }

  [[nodiscard]] std::string place(const PointerOf<Size>& pointer) const {
    return moved(buffers_[pointer.buffer], pointer.offset);
  }

  [[nodiscard]] std::string nested(const LoopsOf<Size>& loops, const Addends& epilogue = {}) const {
    std::vector<std::string> all;
    for (const LoopOf<Size>& loop : loops) {
      std::vector<std::string> strides;
      for (const Size& stride : loop.strides) strides.push_back(source_.integer(stride));
      for (const auto& addend : epilogue.addends) {
        if (!epilogue.only_scales()) strides.push_back(source_.integer(addend ? addend->strides[all.size()] : 0));
      }
      all.push_back(fmt::format("{{{}, {{{}}}}}", source_.integer(loop.extent), joined(strides)));
    }
    return loops.empty() ? "Loops<1>{}" : fmt::format("Loops<{}>{{{{{}}}}}", loops.size(), joined(all));
  }

  static std::string ending(const Epilogue<std::string>& epilogue) {
    if (epilogue.empty()) return "{}";
    return "{" +
           joined({real(epilogue.scale), epilogue.addends[bias].value_or("nullptr"),
                   epilogue.addends[residual].value_or("nullptr"), enumerator(epilogue.activation)}) +
           "}";
  }

  void write(const NestOf<Size>& nest, const Addends& epilogue) {
    const auto& [a, b, c] = nest.starts;
    const auto first = [&](Addend addend, const Layout<Size>& layout) {
      return moved(addends_[addend], layout.offset);
    };
    source_.line(
        nest.copy
            ? fmt::format("copy<{}>(context, {});", types(a, c),
                          joined({place(a), place(c), nested(nest.kept, epilogue), ending(epilogue.placed(first))}))
            : fmt::format("multiply<{}>(context, {});", types(a, c),
                          joined({place(a), place(b), place(c), nested(nest.kept), nested(nest.summed)})));
  }

  /// Opens a loop, whose counter then moves each operand.
  void open(const std::string& counter, const LoopOf<Size>& loop, const Size& step) {
    source_.open(fmt::format("for (Int {0} = 0; {0} < {1}; {0} += {2})", counter, source_.integer(loop.extent),
                             source_.integer(step)));
    for (const Operand operand : all_operands) {
      if (loop.strides[operand] != 0)
        moves_[operand] += fmt::format(" + {} * {}", counter, source_.integer(loop.strides[operand]));
    }
  }

  /// The size of one call, within a loop over the pieces if there may be several.
  std::string in_pieces(const std::string& counter, const ExtentOf<Size>& extent, const LoopOf<Size>& loop) {
    const std::optional<Size> piece = piece_of(extent);
    if (!piece) return source_.integer(extent.total);
    open(counter, {max(loop.extent, 1), loop.strides}, *piece);
    return fmt::format("lesser({}, {} - {}).value", source_.integer(*piece), source_.integer(extent.total), counter);
  }

  /// The calls of `for_each_call`, in its order.
  void write(const GemmOf<Size>& gemm) {
    const std::size_t outside = source_.depth();
    const GemmLoopsOf<Size> loops = loops_of(gemm);
    moves_ = {};
    if (!gemm.pointer_array.empty()) {
      source_.open("");
      source_.line(
          fmt::format("const Buffer<void*> table(context, {});", source_.integer(3 * count(gemm.pointer_array))));
    }
    for (std::size_t number = 0; number < gemm.repeats.size(); ++number)
      open(fmt::format("repeat{}", number), gemm.repeats[number], 1);
    const std::string batch = in_pieces("matrix", gemm.batch, loops.batch);
    const std::string m = in_pieces("row", gemm.m, loops.m);
    const std::string n = in_pieces("column", gemm.n, loops.n);
    std::string started = "false";
    for (std::size_t number = 0; number < gemm.accumulations.size(); ++number) {
      open(fmt::format("part{}", number), gemm.accumulations[number], 1);
      started += fmt::format(" || part{} > 0", number);
    }
    std::vector<std::string> fields{m, n, in_pieces("term", gemm.k, loops.k), batch};
    if (piece_of(gemm.k)) started += " || term > 0";
    for (const Operand operand : all_operands) {
      const MatrixOf<Size>& matrix = gemm.matrices[operand];
      fields.push_back("{" +
                       joined({place(matrix.start) + moves_[operand], source_.integer(matrix.leading),
                               source_.integer(matrix.batch_stride)}) +
                       "}");
    }
    fields.push_back(started == "false" ? started : started.substr(started.find("|| ") + 3));
    fields.push_back(ending(gemm.epilogue.placed([&](Addend addend, const Size& offset) {
      return moved(addends_[addend], offset) + (addend == residual ? moves_[result]
                                                : piece_of(gemm.n) ? " + column"
                                                                   : "");
    })));
    const auto& [a, b, c] = gemm.matrices;
    std::string call = fmt::format("Call<{}>{{{}}}", types(a.start, c.start), joined(fields));
    if (!gemm.pointer_array.empty())
      call = fmt::format("with_pointers(context, {}, table.start, {})", call, nested(gemm.pointer_array));
    source_.line(fmt::format("gemm<{}, {}, {}, {}>(context, {});", types(a.start, c.start), a.transposed, b.transposed,
                             enumerator(gemm.epilogue.activation), call));
    source_.close_to(outside);
  }

  Source& source_;
  const ContractionOf<Size>& contraction_;
  const PlanOf<Size>& plan_;
  std::vector<std::string> buffers_;
  PerAddend<std::string> addends_;
  PerOperand<std::string> moves_;
};

class Function {
 public:
  Function(const ProvedProgram& proved, const Dialect& dialect)
      : proved_(proved),
        operation_(proved.operation()),
        dialect_(dialect),
        inputs_(operation_.inputs.size()),
        source_(proved.space().symbols) {
    for (std::size_t slot = input_slots; slot < input_slots + inputs_; ++slot) tensors_.push_back(slot);
    tensors_.push_back(output_slot);
    const BackToBack* pair = std::get_if<BackToBack>(&operation_.kind);
    for (const Addend addend : all_addends) {
      if (operation_.epilogue.addends[addend]) tensors_.push_back(addend_slots + std::size_t{addend});
    }
    for (const Addend addend : all_addends) {
      if (pair != nullptr && pair->between.addends[addend])
        tensors_.push_back(inner_addend_slots + std::size_t{addend});
    }
  }

  /// The work, which throws, and in the global namespace the function that reports.
  std::string write(const std::string& name) {
    source_.open(fmt::format("inline void run([[maybe_unused]] Context& context, {})", parameters("", "Size ")));
    write_checks();
    write_stages();
    source_.close_to(0);
    source_.line("\n}  // namespace " + name + "_support\n");
    for (const std::size_t slot : tensors_)
      source_.comment(slot_name(slot, inputs_) + ": " + to_string(proved_.buffers()[slot].layout));
    for (const std::string& symbol : proved_.space().symbols) source_.comment(source_.variable(symbol) + ": " + symbol);
    source_.comment(fmt::format(
        "Each pointer is a tensor's address 0, aligned to {} bytes. The result is null, or else why it failed.",
        operation_.alignment));
    const std::string support = name + "_support::";
    source_.open(fmt::format("const char* {}({}{})", name, dialect_.parameters, parameters(support, "long long ")));
    source_.line("const char* late_failure = nullptr;");
    source_.line("try {");
    source_.line(fmt::format("  {}Context context{{{}}};", support, dialect_.context));
    source_.line(fmt::format("  {}run(context, {});", support, parameters(std::nullopt, "")));
    source_.line("} catch (const " + support + "Failure& failure) {");
    source_.line("  return failure.why;");
    source_.line("}");
    source_.line("return late_failure;");
    source_.close_to(0);
    return source_.text();
  }

 private:
  /// Without a scope for the types, only their names.
  [[nodiscard]] std::string parameters(const std::optional<std::string>& scope, const std::string& size_type) const {
    std::vector<std::string> all;
    for (const std::size_t slot : tensors_) {
      const std::string type = fmt::format("{}{}{}* ", slot == output_slot ? "" : "const ", scope.value_or(""),
                                           type_name(proved_.buffers()[slot].dtype));
      all.push_back((scope ? type : "") + slot_name(slot, inputs_));
    }
    for (const std::string& symbol : proved_.space().symbols) all.push_back(size_type + source_.variable(symbol));
    return joined(all);
  }

  [[nodiscard]] std::string span(std::size_t slot) const {
    const Layout<Size>& layout = proved_.buffers()[slot].layout;
    const Facts& facts = proved_.space().facts;
    const AddressSpan<Size> ends = is_empty(layout.shape).is_true() ? AddressSpan<Size>{} : address_span(layout);
    return fmt::format("span_of({}, {}, {}, {}, {})", slot_name(slot, inputs_), operation_.alignment,
                       source_.test(facts.simplify(is_empty(layout.shape))),
                       source_.integer(facts.simplify(ends.lowest)), source_.integer(facts.simplify(ends.highest)));
  }

  void write_checks() {
    for (const Condition& whole : {proved_.space().facts.stated(), proved_.guard()}) {
      for (const Condition& part : conjuncts(whole)) {
        source_.line(
            fmt::format("need({}, {});", source_.test(part), literal("the plan needs sizes with " + to_string(part))));
      }
    }
    source_.line("const Span written = " + span(output_slot) + ";");
    source_.line("if (written.begin == written.end) return;");
    for (const std::size_t slot : tensors_) {
      if (slot != output_slot) source_.line("need_apart(written, " + span(slot) + ");");
    }
  }

  void allocate(std::size_t slot) {
    const auto& [dtype, layout] = proved_.buffers()[slot];
    const Size elements =
        proved_.space().facts.simplify(select(is_empty(layout.shape), 0, address_span(layout).highest + 1));
    source_.line(fmt::format("const Buffer<{}> {}(context, {});", type_name(dtype), slot_name(slot, inputs_),
                             source_.integer(elements)));
  }

  void write_stages() {
    const Program& program = proved_.program();
    if (program.fused) return write_fused(*program.fused);
    const auto sums_alone = [](const Stage& stage) {
      return stage.slots[left] == one_slot || (stage.slots[right] == one_slot && stage.plan.contraction().has(right));
    };
    if (std::ranges::any_of(program.stages, sums_alone)) {
      allocate(one_slot);
      source_.line(fmt::format("for_each(context, Loops<1>{{}}, One<{}>{{one.start}});", type_name(operation_.dtype)));
    }
    for (std::size_t slot = input_slots + inputs_; slot < proved_.buffers().size(); ++slot) allocate(slot);
    const std::size_t outside = source_.depth();
    for (const Stage& stage : program.stages) {
      source_.comment(stage.plan.contraction().equation);
      std::string otherwise;
      for (const auto& [guard, plan] : stage.plan.cases()) {
        source_.open(guard.is_true()
                         ? otherwise
                         : fmt::format("{}{}if ({})", otherwise, otherwise.empty() ? "" : " ", source_.test(guard)));
        Steps(source_, stage, plan, inputs_).write();
        source_.close_to(outside);
        otherwise = guard.is_true() ? "" : "else";
        if (guard.is_true()) break;
      }
      if (otherwise.empty()) continue;
      source_.open(otherwise);
      source_.line(R"(need(false, "the plan has no case for these sizes");)");
      source_.close_to(outside);
    }
  }

  static std::string walk(const TileWalk& tiles) {
    const Source own(std::array<std::string, 2>{"length", "tile"});
    return fmt::format(
        "[]([[maybe_unused]] Size size_length, [[maybe_unused]] Size size_tile) {{ return Tile{{{}}}; }}",
        joined({own.integer(tiles.count), own.integer(tiles.begin), own.integer(tiles.end)}));
  }

  /// The matrix of a tensor at the counters of the batch, stretched to a shape if it is an addend.
  [[nodiscard]] std::string view(std::size_t slot, const Shape<Size>& own) const {
    if (std::ranges::count(tensors_, slot) == 0) return "{nullptr, 0, 0}";
    Shape<Size> shape = operation_.output.shape;
    std::copy(own.end() - 2, own.end(), shape.end() - 2);
    const Layout<Size> layout = broadcast(proved_.buffers()[slot].layout, shape).layout;
    std::string first = slot_name(slot, inputs_) + " + " + source_.integer(layout.offset);
    for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis)
      first += fmt::format(" + batch{} * {}", axis, source_.integer(layout.strides[axis]));
    return "{" +
           joined({first, source_.integer(layout.strides[shape.size() - 2]), source_.integer(layout.strides.back())}) +
           "}";
  }

  void write_fused(const TileSchedule& schedule) {
    const Shape<Size>& shape = operation_.output.shape;
    const std::vector<Layout<Size>>& inputs = operation_.inputs;
    const Shape<Size> middle = matmul_shape(inputs[0].shape, inputs[1].shape);
    source_.comment(describe(schedule));
    source_.line(fmt::format("BackToBack<{}, {}, {}> step(context, {}, {}, {});", type_name(operation_.dtype),
                             type_name(intermediate_type(operation_.dtype)), type_name(operation_.result_dtype),
                             schedule.rows.longest, schedule.produced.longest, source_.integer(shape.back())));
    for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) {
      source_.open(
          fmt::format("for (Int batch{0} = 0; batch{0} < {1}; ++batch{0})", axis, source_.integer(shape[axis])));
    }
    const auto addends = [&](const Addends& epilogue, std::size_t slots, const Shape<Size>& own) {
      return "{" +
             joined({real(epilogue.scale), view(slots + bias, own), view(slots + residual, own),
                     enumerator(epilogue.activation)}) +
             "}";
    };
    source_.line("step.run(");
    for (const TileWalk* tiles : {&schedule.rows, &schedule.produced, &schedule.consumed})
      source_.line("    " + walk(*tiles) + ",");
    for (const Size& size : {shape[shape.size() - 2], inputs[0].shape.back(), middle.back()})
      source_.line("    " + source_.integer(size) + ",");
    for (std::size_t input = 0; input < inputs_; ++input)
      source_.line("    " + view(input_slots + input, inputs[input].shape) + ",");
    source_.line("    " + view(output_slot, shape) + ",");
    source_.line("    " + addends(std::get<BackToBack>(operation_.kind).between, inner_addend_slots, middle) + ",");
    source_.line("    " + addends(operation_.epilogue, addend_slots, shape) + ");");
  }

  const ProvedProgram& proved_;
  const Operation& operation_;
  const Dialect& dialect_;
  std::size_t inputs_;
  Source source_;
  std::vector<std::size_t> tensors_;  ///< The slots that the caller passes, in order.
};

}  // namespace

std::string emit(const ProvedProgram& proved, const std::string& name) {
  if (!is_plain_name(name) || name.ends_with('_')) {
    throw Error(
        "a function's name is letters and digits, with single underscores between them, and starts with a letter");
  }
  const std::string whole = "stridewise_" + name;
  const Dialect dialect = dialect_of(proved.target(), proved.program().fused.has_value());
  return fmt::format(
      "// A plan for {} that Stridewise has proved. The function is at the end.\n{}\nnamespace {}_support {{\n\n{}\n{}",
      proved.target().name, dialect.includes, whole, dialect.support, Function(proved, dialect).write(whole));
}

}  // namespace stridewise::lowering
