use soc_core::text::Untrusted;

/// Logs for the operator what a refusal may not tell the model.
pub(crate) fn tell_operator(event: &str, message: &str) {
    soc_log::event(event, [("message", Untrusted::from(message).shortened(1_024).into())]);
}
