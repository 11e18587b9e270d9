#include "policy/ops/onednn.h"

#include <dlfcn.h>

#include <memory>
#include <vector>

#include "oneapi/dnnl/dnnl.h"

namespace greenroom::onednn {
namespace {

// The functions of oneDNN's C interface that are used here.
class Library {
 public:
  Library() {
    if (status_.ok() && engine_create(&engine, dnnl_cpu, 0) != dnnl_success) {
      status_ = Failed("oneDNN cannot use this processor");
    }
  }

  const absl::Status& status() const { return status_; }

 private:
  void* Open() {
    const std::string name = absl::StrCat("libdnnl.so.", DNNL_VERSION_MAJOR);
    // LibTorch exports parts of another version of oneDNN, which ours must not take for its own.
    const bool beside_torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
    void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | (beside_torch ? RTLD_DEEPBIND : 0));
    if (handle == nullptr) status_ = Failed("a policy for images needs oneDNN: ", dlerror());
    return handle;
  }

  template <typename Function>
  Function* Find(const char* name, bool needed = true) {
    void* found = handle_ == nullptr ? nullptr : dlsym(handle_, name);
    if (found == nullptr && needed) status_.Update(Failed("this oneDNN has no ", name));
    return reinterpret_cast<Function*>(found);
  }

  absl::Status status_;
  void* handle_ = Open();

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `name`.
#define GR_FIND(name) decltype(&dnnl_##name) name = Find<decltype(dnnl_##name)>("dnnl_" #name)
  GR_FIND(engine_create);
  GR_FIND(stream_create);
  GR_FIND(stream_wait);
  GR_FIND(stream_destroy);
  GR_FIND(memory_desc_create_with_tag);
  GR_FIND(memory_desc_destroy);
  GR_FIND(memory_create);
  GR_FIND(memory_destroy);
  GR_FIND(primitive_attr_create);
  GR_FIND(primitive_attr_destroy);
  GR_FIND(primitive_attr_set_scratchpad_mode);
  GR_FIND(primitive_attr_set_post_ops);
  GR_FIND(post_ops_create);
  GR_FIND(post_ops_destroy);
  GR_FIND(post_ops_append_eltwise);
  GR_FIND(convolution_forward_primitive_desc_create);
  GR_FIND(reorder_primitive_desc_create);
  GR_FIND(primitive_desc_query_md);
  GR_FIND(primitive_desc_destroy);
  GR_FIND(primitive_create);
  GR_FIND(primitive_execute);
  GR_FIND(primitive_destroy);
#undef GR_FIND
  // Null in a build of oneDNN without OpenMP.
  int (*get_threads)() = Find<int()>("omp_get_max_threads", false);
  void (*set_threads)(int) = Find<void(int)>("omp_set_num_threads", false);
  dnnl_engine_t engine = nullptr;
};

const Library& Dnnl() {
  static const auto* library = new Library;
  return *library;
}

// oneDNN has a form of every convolution that a Window allows, so only memory can run out.
void Must(dnnl_status_t status) { CHECK_EQ(status, dnnl_success) << "oneDNN failed"; }

// The count is restored, since an inline run's LibTorch reads the same one.
class OneThread {
 public:
  OneThread() : before_(Dnnl().get_threads == nullptr ? 1 : Dnnl().get_threads()) {
    if (before_ != 1) Dnnl().set_threads(1);
  }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() {
    if (before_ != 1) Dnnl().set_threads(before_);
  }

 private:
  int before_;
};

class Layer {
 public:
  explicit Layer(const Convolution& spec) {
    const OneThread one_thread;
    const Window& window = spec.window;
    const Shape filters = {spec.channels, window.channels, window.kernel, window.kernel};
    const auto input =
        Layout({spec.batch, window.channels, window.height, window.width}, dnnl_nhwc);
    const auto output = Layout(
        {spec.batch, spec.channels, window.Places(window.height), window.Places(window.width)},
        dnnl_nhwc);
    const auto bias = Layout({spec.channels}, dnnl_x);
    const dnnl_dims_t strides = {window.stride, window.stride};
    const dnnl_dims_t padding = {window.padding, window.padding};
    const auto plan = Make(dnnl_.convolution_forward_primitive_desc_create,
                           dnnl_.primitive_desc_destroy, dnnl_.engine, dnnl_forward_inference,
                           dnnl_convolution_direct, input, Layout(filters, dnnl_format_tag_any),
                           bias, output, strides, nullptr, padding, padding, Attributes(spec.relu));
    stream_ = Make(dnnl_.stream_create, dnnl_.stream_destroy, dnnl_.engine,
                   unsigned{dnnl_stream_default_flags});
    primitive_ = Make(dnnl_.primitive_create, dnnl_.primitive_destroy, plan);
    const auto chosen = [&](dnnl_query_t what) {
      return dnnl_.primitive_desc_query_md(plan, what, 0);
    };
    arguments_ = {{DNNL_ARG_SRC, Memory(input, spec.input)},
                  {DNNL_ARG_WEIGHTS,
                   Reorder(spec.weight, Layout(filters, dnnl_ohwi), chosen(dnnl_query_weights_md))},
                  {DNNL_ARG_BIAS, Memory(bias, spec.bias)},
                  {DNNL_ARG_DST, Memory(output, spec.output)},
                  {DNNL_ARG_SCRATCHPAD, Memory(chosen(dnnl_query_scratchpad_md))}};
  }

  void Run() const {
    const OneThread one_thread;
    Execute(primitive_, arguments_);
  }

 private:
  // What `create` makes lives as long as the layer.
  template <typename T, typename... Parameters, typename... Arguments>
  T* Make(dnnl_status_t (*create)(T**, Parameters...), dnnl_status_t (*destroy)(T*),
          Arguments... arguments) {
    T* made = nullptr;
    Must(create(&made, arguments...));
    owned_.emplace_back(made, destroy);
    return made;
  }

  const_dnnl_memory_desc_t Layout(const Shape& shape, dnnl_format_tag_t order) {
    dnnl_dims_t sizes = {};
    std::ranges::copy(shape, sizes);
    return Make(dnnl_.memory_desc_create_with_tag, dnnl_.memory_desc_destroy,
                static_cast<int>(shape.size()), sizes, dnnl_f32, order);
  }

  // With no `data`, it has its own.
  dnnl_memory_t Memory(const_dnnl_memory_desc_t layout, const float* data = nullptr) {
    return Make(dnnl_.memory_create, dnnl_.memory_destroy, layout, dnnl_.engine,
                // NOLINTNEXTLINE(performance-no-int-to-ptr): oneDNN's constant.
                data == nullptr ? DNNL_MEMORY_ALLOCATE : const_cast<float*>(data));
  }

  const_dnnl_primitive_attr_t Attributes(bool relu) {
    const auto attributes = Make(dnnl_.primitive_attr_create, dnnl_.primitive_attr_destroy);
    // oneDNN's own scratch memory would tie the layer to the thread that made it.
    Must(dnnl_.primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    if (!relu) return attributes;
    const auto after = Make(dnnl_.post_ops_create, dnnl_.post_ops_destroy);
    Must(dnnl_.post_ops_append_eltwise(after, dnnl_eltwise_relu, 0, 0));
    Must(dnnl_.primitive_attr_set_post_ops(attributes, after));
    return attributes;
  }

  dnnl_memory_t Reorder(const float* data, const_dnnl_memory_desc_t from,
                        const_dnnl_memory_desc_t to) {
    const auto plan = Make(dnnl_.reorder_primitive_desc_create, dnnl_.primitive_desc_destroy, from,
                           dnnl_.engine, to, dnnl_.engine, nullptr);
    const auto result = Memory(to);
    Execute(Make(dnnl_.primitive_create, dnnl_.primitive_destroy, plan),
            {{DNNL_ARG_FROM, Memory(from, data)}, {DNNL_ARG_TO, result}});
    return result;
  }

  void Execute(const_dnnl_primitive_t primitive,
               const std::vector<dnnl_exec_arg_t>& arguments) const {
    Must(dnnl_.primitive_execute(primitive, stream_, static_cast<int>(arguments.size()),
                                 arguments.data()));
    Must(dnnl_.stream_wait(stream_));
  }

  const Library& dnnl_ = Dnnl();
  std::vector<std::shared_ptr<void>> owned_;
  dnnl_stream_t stream_ = nullptr;
  dnnl_primitive_t primitive_ = nullptr;
  std::vector<dnnl_exec_arg_t> arguments_;
};

}  // namespace

absl::Status Load() { return Dnnl().status(); }

std::function<void()> Bind(const Convolution& convolution) {
  return [layer = std::make_shared<const Layer>(convolution)] { layer->Run(); };
}

}  // namespace greenroom::onednn
