"""A lifecycle node that configures and activates itself, unless a manager is to do that."""

from typing import Any

from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn

from movie_ros.ros.node import ReportingNode


class ManagedNode(LifecycleNodeMixin, ReportingNode):  # type: ignore[misc]
    """Unconfigured it is silent. Inactive it only reports."""

    def __init__(self, name: str) -> None:
        ReportingNode.__init__(self, name)
        LifecycleNodeMixin.__init__(self)
        self.active = False
        self._configured = False
        self._autostart = self.parameter("autostart", True, "Configure and activate without being asked.")
        self._failure: Exception | None = None
        self._lasting = {id(entity) for _, entity in self._entities()}
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_if_allowed

    def set_up(self) -> None:
        """Read files and make topics, services and timers, which cleaning up then removes."""
        raise NotImplementedError

    def tear_down(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        if self._autostart:
            self.trigger_configure()
            if self._failure:
                raise self._failure
            self.trigger_activate()

    def finish(self) -> None:
        self.on_cleanup(None)

    def destroy_node(self) -> None:
        self.finish()
        super().destroy_node()

    def send_report(self) -> None:
        if self._configured:
            super().send_report()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        try:
            self.set_up()
        except Exception as error:  # rclpy would swallow it
            self._failure = error
            self.get_logger().error(f"Cannot configure. {error}")
            self.on_cleanup(None)
            return TransitionCallbackReturn.FAILURE
        self._configured = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        self.active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        self.active = False
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        configured = self._configured
        self._configured = False
        self.active = False
        if configured:
            self.tear_down()
        for destroy, entity in self._entities():
            if id(entity) not in self._lasting:
                destroy(entity)
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def _entities(self) -> list[tuple[Any, Any]]:
        kinds = (
            (self.destroy_timer, self.timers),
            (self.destroy_subscription, self.subscriptions),
            (self.destroy_service, self.services),
            (self.destroy_publisher, self.publishers),
        )
        return [(destroy, entity) for destroy, entities in kinds for entity in entities]

    def _change_state_if_allowed(self, request: Any, response: Any) -> Any:
        try:
            return self._change_state(request, response)
        except RuntimeError:  # for a transition that this state lacks, rclpy would end the process
            response.success = False
            return response
