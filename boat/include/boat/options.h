#pragma once

namespace boat {
/// @addtogroup training
/// @{

/// Bop with threshold: \f$m \leftarrow m + \mathrm{rate}\,(g - m)\f$; a bit is cleared when
/// \f$m > \tau\f$ and set when \f$m < -\tau\f$. The defaults are the thesis's.
struct BopOptions {
  /// \f$1 - \gamma\f$, in [0, 1]: the weight of a new gradient. Larq calls this `gamma`.
  double rate = 1e-5;
  /// \f$\tau \ge 0\f$, in the units of the gradient. Lower it if nothing flips, or set #flip_ratio.
  double threshold = 1e-6;
  /// Compare \f$m / (1 - \gamma^t)\f$ with the threshold, so that bits flip from the first step.
  bool bias_correction = false;
  /// If above 0, it replaces #threshold and #bias_correction. Each tensor's threshold is then such
  /// that noise as large as its first 16 gradients would flip this share of its bits in each step,
  /// whatever the scale of the loss. Try 1e-3, with that #rate too.
  double flip_ratio = 0;
};

/// The constants of Adam.
struct AdamOptions {
  double beta1 = 0.9;     ///< The decay of the gradient's average, in [0, 1).
  double beta2 = 0.999;   ///< That of its square's.
  double epsilon = 1e-8;  ///< Added to the divisor; at least 1e-37.
};

/// Settings of boat::Optimizer.
struct OptimizerOptions {
  /// For continuous parameters. LibTorch's schedulers change this one.
  double learning_rate = 1e-3;
  /// Decoupled, as in AdamW, and for continuous parameters only.
  double weight_decay = 0;
  /// For temperatures. Zero keeps them as they are.
  double temperature_learning_rate = 1e-3;
  /// For the real numbers behind the bits under Method::Ste and Method::Real.
  double latent_learning_rate = 1e-3;
  BopOptions bop = {};    ///< For the bits.
  AdamOptions adam = {};  ///< For all else.
  /// Refuse a model without binary parameters, which usually means that one was not registered.
  bool require_bits = true;
};

/// @}
}  // namespace boat
