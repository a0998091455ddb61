// A checkpoint runs its function twice, and its gradients are right only if both runs compute the same.
//
// During the first run, a profiler callback notes each tensor that an op reads and that the function did not make
// itself: weights, buffers, caches, inputs. Each becomes a save of the kind `recomputed`, which writes hit like any
// other. Both runs also leave a *mark* for each tensor that they save or return: its shape, and in an audit its sum and
// norm. The marks show that the runs differ, and the hits show why.
#pragma once

#include "writes.h"

namespace gradwatch {

struct Mark {
    Place place;
    std::vector<int64_t> shape;
    bool is_differentiable;
    Tensor sum, norm;
};

class Checkpoint {
  public:
    std::vector<Mark> first_marks, second_marks;
    std::vector<std::shared_ptr<Save>> reads;

    static Checkpoint *innermost() {
        return running.empty() ? nullptr : running.back();
    }

    // A reentrant checkpoint saves nothing in its first run, so there only results are marked.
    explicit Checkpoint(bool marks_saves) : marks_saves_(marks_saves) {
    }

    void begin(bool is_first) {
        is_first_ = is_first;
        second_marks.clear();
        running.push_back(this);
        outer_number_ = std::exchange(current_checkpoint, is_first ? number_ : 0);
        outer_depth_ = std::exchange(depth, 0);
        if (is_first && first_runs++ == 0) {
            callback = at::addThreadLocalCallback(at::RecordFunctionCallback(before_op, after_op)
                                                      .needsInputs(true)
                                                      .needsOutputs(true)
                                                      .scopes({at::RecordScope::FUNCTION}));
        }
    }
    void end() {
        running.pop_back();
        current_checkpoint = outer_number_;
        depth = outer_depth_;
        if (is_first_ && --first_runs == 0) {
            at::removeCallback(callback);
        }
        made_ = {};
        spans_read_ = {};
    }

    void mark_save(const Tensor &plain, Place place, bool is_differentiable) {
        if (marks_saves_) {
            mark(plain, place, is_differentiable);
        }
    }
    C10_NOINLINE void mark(const Tensor &plain, Place place, bool is_differentiable) {
        auto &marks = is_first_ ? first_marks : second_marks;
        const size_t index = marks.size();
        marks.push_back(
            {place, plain.defined() ? plain.sizes().vec() : std::vector<int64_t>(), is_differentiable, {}, {}});
        const bool is_wanted = is_first_ || (index < first_marks.size() && first_marks[index].sum.defined());
        if (switches.is_audited && is_wanted && has_data(plain) && !plain.is_complex() &&
            (plain.element_size() > 1 || !plain.is_floating_point())) {
            Unobserved unobserved;
            const Tensor values = Layout(plain).in(plain.storage());
            const auto type = values.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
            marks.back().sum = values.sum(type);
            marks.back().norm = values.is_floating_point() ? values.norm(2, type) : marks.back().sum;
        }
    }

    // Under `protect`, puts the old values back for the second run. The job holds these tensors in ways that we cannot
    // know, so it is their memory that changes.
    void lend_old_values() {
        Lock lock;
        std::vector<std::pair<Tensor, Tensor>> loans;
        for (const auto &read : reads) {
            const Tensor present = read->history && read->history->is_protected ? read->present() : Tensor();
            if (present.defined() && read->old_value().defined()) {
                borrowed_.emplace_back(present, copy_of(present));
                loans.emplace_back(present, read->old_value());
            }
        }
        // Where two reads overlap, the earlier one has the older value.
        std::for_each(loans.rbegin(), loans.rend(), [](const auto &loan) { overwrite(loan.first, loan.second); });
    }
    void take_back_old_values() {
        Lock lock;
        for (const auto &[tensor, value] : std::exchange(borrowed_, {})) {
            overwrite(tensor, value);
        }
    }

  private:
    struct Inputs : at::ObserverContext {
        std::vector<Tensor> tensors;
    };

    static inline thread_local std::vector<Checkpoint *> running;
    static inline thread_local int first_runs = 0;
    static inline thread_local int depth = 0; // of ops within ops
    static inline thread_local at::CallbackHandle callback = 0;

    // A write of ours, from which saves are protected as from any other, but which is no hit.
    static void overwrite(const Tensor &tensor, const Tensor &value) {
        SharedCopies shared;
        if (Memory *memory = memories.find(storage_of(tensor))) {
            for_each_save(*memory, [&](Save &save) {
                if (save.span().overlaps(span_of(tensor))) {
                    save.preserve(shared);
                    save.history->checksum = {};
                }
            });
        }
        Unobserved unobserved;
        flat_view(tensor).copy_(flat_view(value));
    }

    static void collect(const c10::IValue &value, std::vector<Tensor> &tensors) {
        if (value.isTensor()) {
            if (Tensor plain = plain_part(value.toTensor()); plain.defined()) {
                tensors.push_back(std::move(plain));
            }
        } else if (value.isList()) {
            for (const c10::IValue &item : value.toListRef()) {
                collect(item, tensors);
            }
        }
    }

    static bool has(std::string_view name, std::initializer_list<std::string_view> parts) {
        return std::any_of(parts.begin(), parts.end(), [&](auto part) { return name.find(part) != name.npos; });
    }

    // Custom Functions are profiled too, but it is the ops inside them that count.
    static bool is_op(std::string_view name) {
        return has(name, {"::"}) && !has(name, {"profiler::"});
    }

    static std::unique_ptr<at::ObserverContext> before_op(const at::RecordFunction &op) {
        const std::string_view name = op.name();
        if (!is_op(name) || depth++ > 0 || running.empty() || !running.back()->is_first_) {
            return nullptr;
        }
        auto context = std::make_unique<Inputs>();
        const auto inputs = op.inputs();
        const bool updates_statistics = has(name, {"batch_norm", "instance_norm"}) && inputs.size() > 5 &&
                                        (!inputs[5].isBool() || inputs[5].toBool());
        // A counter that is read as a number most often steers something else than the result.
        const bool reads_no_values = has(name, {"_like", "::new_", "::item", "::is_", "::_local_scalar", "c10d::"});
        const size_t count = reads_no_values ? 0 : has(name, {"_as"}) ? 1 : inputs.size();
        for (size_t i = 0; i < std::min(count, inputs.size()); i++) {
            if (!(updates_statistics && (i == 3 || i == 4))) {
                collect(inputs[i], context->tensors);
            }
        }
        return context;
    }

    static void after_op(const at::RecordFunction &op, at::ObserverContext *context) {
        depth -= is_op(op.name());
        if (context == nullptr) {
            return;
        }
        std::vector<Tensor> outputs;
        for (const c10::IValue &output : op.outputs()) {
            collect(output, outputs);
        }
        const auto &inputs = static_cast<Inputs *>(context)->tensors;
        const bool reads_a_part = has(op.name(), {"embedding", "index", "gather", "take", "masked_", "where"});
        Place place = 0;
        for (auto each = running.rbegin(); each != running.rend() && (*each)->is_first_; each++) {
            (*each)->follow_op(inputs, outputs, reads_a_part, place);
        }
    }

    static bool shares_memory(const Tensor &tensor, const std::vector<Tensor> &others) {
        return std::any_of(others.begin(), others.end(),
                           [&](const Tensor &other) { return storage_of(other) == storage_of(tensor); });
    }

    // An input that is also an output was only viewed, or was written.
    void follow_op(const std::vector<Tensor> &inputs, const std::vector<Tensor> &outputs, bool reads_a_part,
                   Place &place) {
        for (const Tensor &input : inputs) {
            if (made_.count(storage_of(input)) == 0 && !shares_memory(input, outputs) && is_news(input)) {
                auto read = std::make_shared<Save>();
                read->kind = Save::Kind::recomputed;
                read->layout = std::make_unique<Layout>(input);
                read->place = place = place != 0 ? place : current_place(true);
                read->checkpoint = number_;
                read->is_read_in_part = reads_a_part;
                Lock lock;
                read->seq = rows.position();
                read->join(memories.of(input));
                reads.push_back(std::move(read));
            }
        }
        for (const Tensor &output : outputs) {
            if (!shares_memory(output, inputs)) {
                made_.insert(storage_of(output));
            }
        }
    }

    bool is_news(const Tensor &input) {
        const Span span = span_of(input);
        const bool is_number = input.unsafeGetTensorImpl()->is_wrapped_number();
        return !is_number && spans_read_.insert(mixed(span.first, storage_of(input), span.end)).second;
    }

    const uint64_t number_ = new_batch();
    const bool marks_saves_;
    bool is_first_ = true;
    uint64_t outer_number_ = 0;
    int outer_depth_ = 0;
    std::unordered_set<const c10::StorageImpl *> made_;
    std::unordered_set<uint64_t> spans_read_;
    std::vector<std::pair<Tensor, Tensor>> borrowed_; // a tensor, and the value to give it back
};

} // namespace gradwatch
