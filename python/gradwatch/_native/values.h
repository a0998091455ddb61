// Looks at the memory behind tensors: where it lies, a copy of it, and whether it changed. Nothing here waits for a
// device. An answer about a device's memory stays there, as a tensor.
#pragma once

#include "state.h"

#include <cstring>

namespace gradwatch {

// Bytes of a storage.
struct Span {
    int64_t first = 0, end = 0;

    bool overlaps(const Span &other) const {
        return first < other.end && other.first < end;
    }
    bool operator==(const Span &other) const {
        return first == other.first && end == other.end;
    }
    int64_t size() const {
        return end - first;
    }
};

inline Span span_of(c10::IntArrayRef sizes, c10::IntArrayRef strides, int64_t offset, int64_t item_size) {
    int64_t items = 1;
    for (size_t i = 0; i < sizes.size(); i++) {
        if (sizes[i] == 0) {
            return {};
        }
        items += (sizes[i] - 1) * strides[i];
    }
    return {offset * item_size, (offset + items) * item_size};
}

inline Span span_of(const Tensor &tensor) {
    return span_of(tensor.sizes(), tensor.strides(), tensor.storage_offset(), tensor.element_size());
}

// Whether the tensor is ordinary memory with strides.
inline bool is_plain(const Tensor &tensor) {
    using Key = c10::DispatchKey;
    constexpr c10::DispatchKeySet wrappers({Key::Python, Key::Functionalize, Key::FuncTorchBatched,
                                            Key::FuncTorchGradWrapper, Key::Batched, Key::ZeroTensor});
    const c10::DispatchKeySet keys = tensor.key_set();
    return keys.has(Key::Dense) && !keys.has_any(wrappers) && tensor.has_storage() &&
           (tensor.is_cpu() || !(tensor.is_meta() || tensor.is_xla() || tensor.is_lazy()));
}

inline bool is_subclass(const Tensor &tensor) {
    return tensor.defined() && tensor.key_set().has(c10::DispatchKey::Python);
}

// The plain tensor that a subclass such as DTensor wraps, if it wraps just one.
C10_NOINLINE inline Tensor local_part(const Tensor &wrapper) {
    if (!has_python_thread()) {
        return {};
    }
    Gil gil;
    const py::object local = python.attr("local_part")(object_of(wrapper));
    return !local.is_none() && is_plain(tensor_of(local)) ? tensor_of(local) : Tensor();
}

inline Tensor plain_part(const Tensor &tensor) {
    return is_plain(tensor) ? tensor : is_subclass(tensor) ? local_part(tensor) : Tensor();
}

inline Tensor base_of(const Tensor &tensor) {
    return tensor.is_view() ? Tensor(tensor._base()) : tensor;
}

inline c10::StorageImpl *storage_of(const Tensor &plain) {
    return plain.storage().unsafeGetStorageImpl();
}

// How a plain tensor lies in its storage. It keeps no memory alive.
struct Layout {
    c10::DimVector sizes, strides;
    int64_t offset = 0;
    caffe2::TypeMeta dtype;
    c10::DispatchKeySet keys;

    Layout() = default;
    explicit Layout(const Tensor &plain)
        : sizes(plain.sizes()), strides(plain.strides()), offset(plain.storage_offset()), dtype(plain.dtype()),
          keys(plain.key_set()) {
    }

    Span span() const {
        return span_of(sizes, strides, offset, static_cast<int64_t>(dtype.itemsize()));
    }
    bool operator==(const Layout &other) const {
        return offset == other.offset && sizes == other.sizes && strides == other.strides && dtype == other.dtype &&
               keys == other.keys;
    }
    // From the first element to the last, with all that lies between.
    Layout flat() const {
        Layout row = *this;
        row.sizes = {span().size() / static_cast<int64_t>(dtype.itemsize())};
        row.strides = {1};
        row.keys = keys - c10::DispatchKeySet({c10::DispatchKey::Conjugate, c10::DispatchKey::Negative});
        return row;
    }
    // Undefined if the storage was shrunk, as sharding does.
    Tensor in(c10::Storage storage) const {
        if (!storage || static_cast<int64_t>(storage.nbytes()) < span().end) {
            return {};
        }
        c10::InferenceMode ordinary_tensors(false);
        auto tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys, dtype);
        tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
        tensor.unsafeGetTensorImpl()->set_storage_offset(offset);
        return tensor;
    }
};

inline bool has_data(const Tensor &tensor) {
    return is_plain(tensor) && static_cast<int64_t>(tensor.storage().nbytes()) >= span_of(tensor).end;
}

inline Tensor flat_view(const Tensor &plain) {
    return Layout(plain).flat().in(plain.storage());
}

// The copy keeps the strides, because kernels round differently for different ones.
inline Tensor copy_of(const Tensor &plain) {
    Unobserved unobserved;
    Layout layout(plain);
    layout.offset = 0;
    return layout.in(flat_view(plain).clone().storage());
}

// As integers, so that a NaN equals itself.
inline Tensor bits_of(const Tensor &plain) {
    const int64_t size = plain.element_size();
    if (size > 8 || plain.is_conj() || plain.is_neg()) {
        return plain;
    }
    Layout layout(plain);
    layout.dtype = c10::scalarTypeToTypeMeta(size == 8   ? at::kLong
                                             : size == 4 ? at::kInt
                                             : size == 2 ? at::kShort
                                                         : at::kByte);
    return layout.in(plain.storage());
}

inline const char *first_byte(const Tensor &plain) {
    return static_cast<const char *>(plain.storage().data()) + span_of(plain).first;
}

// Yes, no, not known, or a tensor that will tell.
struct Answer {
    std::optional<bool> known;
    Tensor pending;

    static Answer of(const Tensor &truth) {
        return truth.is_cpu() ? Answer{truth.item<bool>(), {}} : Answer{{}, truth};
    }
    py::object to_python() const {
        return pending.defined() ? object_of(pending) : py::cast(known);
    }
};

inline Answer differs(const Tensor &old, const Tensor &present) {
    if (!has_data(old) || !has_data(present)) {
        return {};
    }
    if (old.sizes() != present.sizes() || old.dtype() != present.dtype() || old.device() != present.device()) {
        return {true, {}};
    }
    if (old.is_cpu() && old.strides() == present.strides() && old.is_non_overlapping_and_dense()) {
        return {old.numel() > 0 && std::memcmp(first_byte(old), first_byte(present), span_of(old).size()) != 0, {}};
    }
    Unobserved unobserved;
    return Answer::of(bits_of(old).ne(bits_of(present)).any());
}

// A cache line at a time, in eight lanes, so that the multiplications overlap and memory sets the pace.
inline uint64_t hash_bytes(const char *bytes, size_t size) {
    constexpr uint64_t odd = 0x9e3779b97f4a7c15;
    constexpr size_t ahead = 4096; // the processor's own prefetching stops at the end of each page
    uint64_t lanes[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    const auto mix = [&](const char *line) {
#pragma GCC unroll 8
        for (uint64_t &lane : lanes) {
            uint64_t word = 0;
            std::memcpy(&word, std::exchange(line, line + sizeof word), sizeof word);
            lane = (lane ^ word) * odd;
            lane = lane << 29 | lane >> 35;
        }
    };
    size_t done = 0;
    for (; done + sizeof lanes <= size; done += sizeof lanes) {
        __builtin_prefetch(bytes + std::min(done + ahead, size));
        mix(bytes + done);
    }
    char last[sizeof lanes] = {};
    std::memcpy(last, bytes + done, size - done);
    mix(last);
    uint64_t hash = 0;
    for (const uint64_t lane : lanes) {
        hash = hash * odd + lane;
    }
    return hash;
}

// Tells whether a tensor's elements changed, without a copy.
struct Checksum {
    std::optional<uint64_t> on_host;
    Tensor on_device;

    static Checksum of(const Tensor &plain) {
        if (!has_data(plain) || plain.numel() == 0) {
            return {};
        }
        const bool has_gaps = span_of(plain).size() > plain.numel() * static_cast<int64_t>(plain.element_size());
        if (plain.is_cpu() && !has_gaps) {
            return {hash_bytes(first_byte(plain), span_of(plain).size()), {}};
        }
        Unobserved unobserved;
        const Tensor bits = bits_of(plain);
        if (plain.is_cpu()) {
            return of(bits.contiguous());
        }
        return {{}, bits.is_complex() ? Tensor() : bits.sum(bits.scalar_type())};
    }
    bool exists() const {
        return on_host || on_device.defined();
    }
    Answer differs_from(const Tensor &present) const {
        const Checksum now = exists() ? of(present) : Checksum();
        if (on_host && now.on_host) {
            return {*on_host != *now.on_host, {}};
        }
        Unobserved unobserved;
        return on_device.defined() && now.on_device.defined() ? Answer::of(on_device.ne(now.on_device)) : Answer();
    }
};

} // namespace gradwatch
