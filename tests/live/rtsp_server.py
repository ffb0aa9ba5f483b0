"""GStreamer's RTSP server on loopback. It runs under Debian's Python, which has the bindings.

/usr/bin/python3 rtsp_server.py PORT MONO_16_KHZ.wav [--password PASSWORD] [--certificate PEM]

It plays the recording from its start to each client, at /pcmu, /pcma and /aac. /camera has video and PCMU,
and /video has no audio. It prints its port once it accepts connections.
"""

import argparse

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtspServer  # noqa: E402

VIDEO = "videotestsrc is-live=true ! video/x-raw,format=I420,width=64,height=48 ! jpegenc ! rtpjpegpay"
G711 = "audioresample ! audio/x-raw,rate=8000"


def create_auth(options):
    auth = GstRtspServer.RTSPAuth()
    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    if options.password:
        auth.set_supported_methods(2)  # Digest, as cameras use.
        auth.add_digest("admin", options.password, token)
    else:
        auth.set_default_token(token)
    if options.certificate:
        auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(options.certificate))
    return auth


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("port")
    parser.add_argument("recording")
    parser.add_argument("--password")
    parser.add_argument("--certificate")
    options = parser.parse_args()
    Gst.init(None)
    audio = f'filesrc location="{options.recording}" ! wavparse ! audioconvert'
    pipelines = {
        "pcmu": f"{audio} ! {G711} ! mulawenc ! rtppcmupay max-ptime=20000000 name=pay0",
        "pcma": f"{audio} ! {G711} ! alawenc ! rtppcmapay max-ptime=40000000 name=pay0",
        "aac": f"{audio} ! voaacenc bitrate=64000 ! rtpmp4gpay name=pay0",
        "camera": f"{VIDEO} name=pay0 {audio} ! {G711} ! mulawenc ! rtppcmupay name=pay1",
        "video": f"{VIDEO} name=pay0",
    }
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=options.port)
    server.set_auth(create_auth(options))
    permissions = GstRtspServer.RTSPPermissions()
    for permission in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role("viewer", permission, True)
    for path, pipeline in pipelines.items():
        factory = GstRtspServer.RTSPMediaFactory(launch=f"( {pipeline} )")
        factory.set_permissions(permissions)
        server.get_mount_points().add_factory(f"/{path}", factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
