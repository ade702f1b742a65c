//! The sparse denoising auto-encoder of dbso: training, detection and the model file.
