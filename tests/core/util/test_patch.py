import wrapt

from agentnotify_nb.core.util.patch import patch


def shout(proceed, *args):
    return proceed(*args).upper()


def test_a_patch_is_applied_once_however_often_it_is_asked_for():
    class Greeter:
        def greet(self):
            return "hello"

    def exclaim(proceed, greeter):
        return f"{proceed(greeter)}!"

    for handler in (exclaim, shout, exclaim):
        patch(Greeter, "greet", handler)
    assert Greeter().greet() == "HELLO!"


def test_a_method_that_a_tracing_library_has_wrapped_still_gets_its_instance():
    class Greeter:
        def greet(self):
            return "hello"

    instances = []

    def trace(wrapped, instance, args, kwargs):
        instances.append(instance)
        return wrapped(*args, **kwargs)

    wrapt.wrap_function_wrapper(Greeter, "greet", trace)
    patch(Greeter, "greet", shout)
    assert (greeter := Greeter()).greet() == "HELLO"
    assert instances == [greeter]
