<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">tfsed</string>
    <string name="listen">Listen</string>
    <string name="stop">Stop</string>
    <string name="open_model">Open a model</string>
    <string name="use_bundled">Use bundled</string>
    <string name="open_settings">Open settings</string>
    <string name="bundled_model">Bundled model: %1$s</string>
    <string name="imported_model">Your model</string>
    <string name="choose_classes">Choose classes</string>
    <string name="classes">Classes (%1$d of %2$d): %3$s</string>
    <string name="not_listening">Not listening</string>
    <string name="listening">Listening for sounds</string>
    <string name="privacy_notice">Audio stays on this phone, and is not stored.</string>
    <string name="level">Level: %1$d dB</string>
    <string name="no_signal">No signal: the microphone is muted or in use</string>
    <string name="silenced">Not detecting: the microphone is silenced</string>
    <string name="silenced_explanation">Android has silenced the microphone for this app, for example during a call or while another app records. Detection resumes when audio returns.</string>
    <string name="bands_in_use">Bands in use: %1$.1f</string>
    <string name="budget">Band budget: %1$d of %2$d</string>
    <string name="no_events">Detected events will be listed here.</string>
    <string name="event">%1$tT · %2$s · %3$.1f s · score %4$.2f</string>
    <string name="permission_denied">Detection requires the microphone permission. Grant it when asked, or in the app\'s settings.</string>
    <string name="microphone_failed">The microphone cannot be used: %1$s.</string>
    <string name="file_unreadable">The file cannot be read: %1$s</string>
    <string name="start_denied">Android blocked the listening service. Keep the app in the foreground, and try again.</string>
</resources>
